#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "dovetail/backend/detail/array_loans.hpp"
#include "dovetail/backend/device_span.hpp"
#include "dovetail/backend/device_traits.hpp"

namespace dovetail {
template <typename T>
class lazy_vector;
}

namespace dovetail::detail {

template <typename T>
inline constexpr bool is_lazy_vector = false;
template <typename T>
inline constexpr bool is_lazy_vector<lazy_vector<T>> = true;

/// An array on the host, its image on the device, and which of the two is behind.
template <typename T>
class mirror {
public:
  using element = device_type_of<T>;

  mirror() = default;
  explicit mirror(std::vector<T> values) : host_(std::move(values)) {}

  /// Content that only the device has is copied there.
  explicit mirror(mirror& other) {
    if (!plain<T> || other.behind_ != side::host) {
      host_ = other.read();
      return;
    }
    host_ = other.host_;
    other.image_->loans->wait();
    make_room(other.image_->card);
    state_of(image_->card).copy_within(image_->memory.get(), other.image_->memory.get(), bytes());
    behind_ = side::host;
  }

  mirror(mirror&& other) noexcept { swap(other); }

  void swap(mirror& other) noexcept {
    host_.swap(other.host_);
    image_.swap(other.image_);
    std::swap(behind_, other.behind_);
  }

  [[nodiscard]] std::size_t size() const { return host_.size(); }

  [[nodiscard]] const std::vector<T>& read() {
    if (behind_ == side::host) fetch();
    return host_;
  }

  [[nodiscard]] std::vector<T>& edit() {
    if (behind_ == side::host) fetch();
    return overwrite();
  }

  /// For a caller who replaces all of it.
  [[nodiscard]] std::vector<T>& overwrite() {
    behind_ = side::device;
    return host_;
  }

  [[nodiscard]] device_span<element> on(const gpu& card) {
    if (image_) image_->loans->wait();
    if (image_ && image_->card != card) {
      static_cast<void>(edit());
      image_.reset();
    }
    // An element's transform may do more than give its image, as an inner vector's does.
    if (behind_ == side::device || (!plain<T> && behind_ == side::neither)) send(card);
    return {reinterpret_cast<element*>(image_->memory.get()), host_.size()};
  }

  /// As `on`, but it waits for tasks only if the image must change.
  [[nodiscard]] lent_array<element> lend(const gpu& card) {
    if (behind_ == side::device || image_->card != card) static_cast<void>(on(card));
    return {{reinterpret_cast<element*>(image_->memory.get()), host_.size()}, image_->loans};
  }

  /// The same one for as long as the image stays where it is.
  [[nodiscard]] device_reference<device_span<element>> reference_on(const gpu& card) {
    const device_span<element> all = on(card);
    if (!image_->reference || image_->referred_size != all.size()) image_->reference.emplace(card, all);
    image_->referred_size = all.size();
    return *image_->reference;
  }

  /// After `on`: a kernel may change the image.
  void mark_written() {
    if constexpr (is_lazy_vector<T>) {
      for (T& inner : host_) inner.mirror_.mark_written();
    } else {
      behind_ = side::host;
    }
  }

private:
  enum class side : std::uint8_t { neither, host, device };

  struct image {
    gpu card;
    memory_block memory;
    std::size_t capacity = 0;
    std::vector<element> table;  ///< What it holds, where elements are transformed.
    std::optional<device_reference<device_span<element>>> reference;
    std::size_t referred_size = 0;
    std::shared_ptr<array_loans> loans = std::make_shared<array_loans>();
  };

  [[nodiscard]] std::size_t bytes() const { return sizeof(element) * host_.size(); }

  void make_room(const gpu& card) {
    if (image_ && image_->capacity >= host_.size()) return;
    const std::size_t capacity = image_ ? host_.capacity() : host_.size();  // One that grows will again.
    image_ = std::make_unique<image>(image{
        .card = card, .memory = state_of(card).allocate(sizeof(element) * capacity), .capacity = capacity});
  }

  void send(const gpu& card) {
    make_room(card);
    if constexpr (plain<T>) {
      state_of(card).upload(image_->memory.get(), host_.data(), bytes());
    } else {
      std::vector<element> table;
      table.reserve(host_.size());
      for (T& each : host_) table.push_back(detail::transform(each, card));
      // No kernel writes to the table of a nested vector.
      if ((!is_lazy_vector<T> && behind_ == side::device) || table.size() != image_->table.size() ||
          (!table.empty() && std::memcmp(table.data(), image_->table.data(), bytes()) != 0))
        state_of(card).upload(image_->memory.get(), table.data(), bytes());
      image_->table = std::move(table);
    }
    behind_ = side::neither;
  }

  void fetch() {
    image_->loans->wait();
    if constexpr (plain<T>) {
      state_of(image_->card).download(host_.data(), image_->memory.get(), bytes());
    } else if constexpr (comes_back<T>) {
      state_of(image_->card).download(image_->table.data(), image_->memory.get(), bytes());
      for (std::size_t at = 0; at < host_.size(); ++at) {
        const memory_block one(image_->memory, image_->memory.get() + at * sizeof(element));
        detail::dirty(host_[at], device_reference<element>(image_->card, one, image_->table[at]));
      }
    }
    behind_ = side::neither;
  }

  std::vector<T> host_;
  std::unique_ptr<image> image_;
  side behind_ = side::device;
};

}  // namespace dovetail::detail
