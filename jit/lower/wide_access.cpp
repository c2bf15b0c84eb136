#include "jit/lower/wide_access.h"

#include <algorithm>
#include <set>

namespace ravel::jit {

WideAccess::WideAccess(Builder &b, llvm::IntegerType *element, llvm::Value *base, WidePlan plan, llvm::Value *mask)
    : b_(b), type_(llvm::FixedVectorType::get(element, plan.lanes.size())), base_(base),
      fields_(std::move(plan.fields)), lanes_(std::move(plan.lanes)), mask_(mask), chunks_(std::move(plan.chunks)) {}

WideAccess::Node WideAccess::node_of(Element element, int level) const {
  return {level, element.field >> level, element.lane / (width() >> level)};
}

int WideAccess::index_in(Element element, int level) const {
  const int lanes = width() >> level;
  return element.field % (1 << level) * lanes + element.lane % lanes;
}

std::vector<std::optional<WideAccess::Element>> WideAccess::elements_of(Node node) const {
  const int lanes = width() >> node.level;
  std::vector<std::optional<Element>> elements(width());
  for (int index = 0; index < width(); ++index)
    if (const int field = (node.field_group << node.level) + index / lanes; field < std::ssize(fields_))
      elements[index] = {field, node.lane_group * lanes + index % lanes};
  return elements;
}

/// One permute for two source registers, and one more for each further one.
llvm::Value *WideAccess::gather(const std::vector<std::optional<Element>> &elements,
                                llvm::function_ref<Source(Element)> source_of) {
  std::vector<Source> sources(width());
  std::vector<llvm::Value *> vectors;
  for (int i = 0; i < width(); ++i) {
    if (!elements[i])
      continue;
    sources[i] = source_of(*elements[i]);
    if (std::ranges::count(vectors, sources[i].vector) == 0)
      vectors.push_back(sources[i].vector);
  }
  if (vectors.size() == 1)
    vectors.push_back(llvm::PoisonValue::get(type_));
  llvm::Value *result = vectors.front();
  for (llvm::Value *next : std::span(vectors).subspan(1)) {
    llvm::SmallVector<int> indices(width(), llvm::PoisonMaskElem);
    for (int i = 0; i < width(); ++i)
      if (sources[i].vector == result || sources[i].vector == next)
        indices[i] = sources[i].index + (sources[i].vector == next ? width() : 0);
    result = b_.CreateShuffleVector(result, next, indices);
    for (int i = 0; i < width(); ++i)
      if (indices[i] != llvm::PoisonMaskElem)
        sources[i] = {result, i};
  }
  return result;
}

llvm::Value *WideAccess::address_of(const Chunk &chunk) {
  if (base_->getType()->isVectorTy()) {
    const std::int64_t lane = (chunk.start + WidePlan::lane_gap / 2) / WidePlan::lane_gap;
    return b_.CreateConstGEP1_64(type_->getElementType(), b_.CreateExtractElement(base_, lane),
                                 chunk.start - lane * WidePlan::lane_gap);
  }
  return b_.CreateConstGEP1_64(type_->getElementType(), base_, chunk.start);
}

llvm::Value *WideAccess::mask_of(const Chunk &chunk) {
  llvm::SmallVector<int> lanes;
  for (const std::optional<Element> &element : chunk.elements)
    lanes.push_back(element ? element->lane : width());
  // Permuted as wide integers, because there is no instruction that permutes bits.
  llvm::Value *on = mask_ ? b_.CreateSExt(mask_, type_) : llvm::Constant::getAllOnesValue(type_);
  return b_.CreateIsNeg(b_.CreateShuffleVector(on, llvm::Constant::getNullValue(type_), lanes));
}

std::vector<llvm::Value *> WideAccess::load() {
  const std::int64_t lowest = chunks_.front().start;
  const std::int64_t end = std::ranges::max(fields_) + std::ranges::max(lanes_) + 1;
  in_memory_.assign(fields_.size(), std::vector<Source>(width()));
  for (const Chunk &chunk : chunks_) {
    // Everything between the lowest and the highest element is the same array, so a full vector may read all of it.
    const std::int64_t back = mask_ ? 0 : std::max<std::int64_t>(chunk.start + width() - end, 0);
    llvm::Value *loaded = nullptr;
    if (mask_ || base_->getType()->isVectorTy() || chunk.start - back < lowest)
      loaded = b_.CreateMaskedLoad(type_, address_of(chunk), llvm::Align(1), mask_of(chunk),
                                   llvm::Constant::getNullValue(type_));
    else
      loaded = b_.CreateAlignedLoad(type_, address_of({chunk.start - back, {}}), llvm::Align(1));
    const int shift = llvm::isa<llvm::LoadInst>(loaded) ? static_cast<int>(back) : 0;
    for (int index = 0; index < width(); ++index)
      if (const std::optional<Element> &element = chunk.elements[index])
        in_memory_[element->field][element->lane] = {loaded, index + shift};
  }
  std::vector<llvm::Value *> values;
  values.reserve(fields_.size());
  for (int field = 0; field < std::ssize(fields_); ++field)
    values.push_back(from_chunks({0, field, 0}));
  return values;
}

llvm::Value *WideAccess::from_chunks(Node node) {
  if (const auto known = nodes_.find(node); known != nodes_.end())
    return known->second;
  const std::vector<std::optional<Element>> elements = elements_of(node);
  std::set<llvm::Value *> chunks;
  for (const std::optional<Element> &element : elements)
    if (element)
      chunks.insert(in_memory_[element->field][element->lane].vector);
  const bool is_direct = chunks.size() <= 2 || (width() >> node.level) == 1;
  return nodes_[node] = gather(elements, [&](Element element) {
           return is_direct ? in_memory_[element.field][element.lane]
                            : Source{from_chunks(node_of(element, node.level + 1)), index_in(element, node.level + 1)};
         });
}

void WideAccess::store(const std::vector<llvm::Value *> &values,
                       llvm::function_ref<void(llvm::Value *, llvm::Value *)> store_whole) {
  const bool has_gaps = mask_ || chunks_.size() > fields_.size();
  for (int field = 0; field < std::ssize(values); ++field)
    nodes_[{0, field, 0}] = values[field];
  for (const Chunk &chunk : chunks_) {
    const auto registers_at = [&](int level) {
      std::set<Node> nodes;
      for (const std::optional<Element> &element : chunk.elements)
        if (element)
          nodes.insert(node_of(*element, level));
      return std::max<std::size_t>(nodes.size(), 2);
    };
    int best = 0;
    for (int level = 1; (width() >> level) > 0; ++level)
      best = registers_at(level) < registers_at(best) ? level : best;
    llvm::Value *value = gather(chunk.elements, [&](Element element) { return among_fields(element, best); });
    llvm::Value *mask = mask_of(chunk);
    if (!has_gaps)
      store_whole(value, address_of(chunk));
    else if (const auto *constant = llvm::dyn_cast<llvm::Constant>(mask); constant && constant->isAllOnesValue())
      b_.CreateAlignedStore(value, address_of(chunk), llvm::Align(1));
    else
      b_.CreateMaskedStore(value, address_of(chunk), llvm::Align(1), mask);
  }
}

WideAccess::Source WideAccess::among_fields(Element element, int level) {
  // A group whose upper half has no fields would only repeat the level below.
  while (level > 0 && (element.field >> level << level) + (1 << (level - 1)) >= std::ssize(fields_))
    --level;
  return {from_fields(node_of(element, level)), index_in(element, level)};
}

llvm::Value *WideAccess::from_fields(Node node) {
  if (const auto known = nodes_.find(node); known != nodes_.end())
    return known->second;
  return nodes_[node] =
             gather(elements_of(node), [&](Element element) { return among_fields(element, node.level - 1); });
}

} // namespace ravel::jit
