#pragma once

#include "lib/allocation.h"
#include "lib/diagnostics.h"

namespace ravel::detail {

/// An argument whose leaves the host can read: itself, or a download of it.
class OnHost {
public:
  OnHost(const Argument &argument, const std::string &name) : argument_(argument) {
    if (const ArrayData *array = argument.array()) {
      for (const Buffer &buffer : array->buffers)
        buffer.space->wait();
      download_ = move_array(*array, host_memory());
    }
    throw_all(check_structure(data(), name));
  }

  Data data() const { return download_ ? Data(*download_) : Data(argument_); }

  void upload_changes() const {
    for (std::size_t slot = 0; download_ && slot < download_->slots.size(); ++slot) {
      const ArrayData &array = *argument_.array();
      if (const Buffer &buffer = array.buffers[slot]; buffer.space != &host_memory())
        buffer.space->upload(array.slots[slot], pointer_at(download_->slots[slot]), buffer.bytes);
    }
  }

private:
  const Argument &argument_;
  std::optional<ArrayData> download_;
};

} // namespace ravel::detail
