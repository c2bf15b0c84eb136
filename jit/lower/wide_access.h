#pragma once

#include "jit/lower/hooks.h"
#include "jit/lower/wide_plan.h"

namespace ravel::jit {

/// Moves some fields of one register's worth of structs between memory and one vector per field, by whole-register
/// loads or masked stores and a tree of permutes. Halfway up the tree a register holds two fields of half the lanes,
/// then four of a quarter, so fields share the work. No other byte is written, and idle lanes touch nothing.
class WideAccess {
public:
  /// The mask may be null. `base` is a vector if the plan is indexed.
  WideAccess(Builder &b, llvm::IntegerType *element, llvm::Value *base, WidePlan plan, llvm::Value *mask);

  std::vector<llvm::Value *> load();
  /// `store_whole` takes a vector and its address. It does the stores if they leave no gaps.
  void store(const std::vector<llvm::Value *> &values,
             llvm::function_ref<void(llvm::Value *, llvm::Value *)> store_whole);

private:
  using Element = WidePlan::Element;
  using Chunk = WidePlan::Chunk;
  struct Source {
    llvm::Value *vector = nullptr;
    int index = 0;
  };
  /// At `level`, a register holds `1 << level` fields of `width >> level` lanes, field by field.
  struct Node {
    int level;
    int field_group;
    int lane_group;

    auto operator<=>(const Node &) const = default;
  };

  int width() const { return static_cast<int>(lanes_.size()); }
  Node node_of(Element element, int level) const;
  int index_in(Element element, int level) const;
  /// What each position of a node's register holds.
  std::vector<std::optional<Element>> elements_of(Node node) const;
  llvm::Value *from_chunks(Node node);
  llvm::Value *from_fields(Node node);
  Source among_fields(Element element, int level);
  llvm::Value *gather(const std::vector<std::optional<Element>> &elements,
                      llvm::function_ref<Source(Element)> source_of);
  llvm::Value *mask_of(const Chunk &chunk);
  llvm::Value *address_of(const Chunk &chunk);

  Builder &b_;
  llvm::FixedVectorType *type_;
  llvm::Value *base_;
  std::vector<std::int64_t> fields_;
  std::vector<std::int64_t> lanes_;
  llvm::Value *mask_;
  std::vector<Chunk> chunks_;
  std::vector<std::vector<Source>> in_memory_; ///< by field and lane
  std::map<Node, llvm::Value *> nodes_;
};

} // namespace ravel::jit
