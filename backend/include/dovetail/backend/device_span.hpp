#pragma once

#include <cstddef>
#include <type_traits>

#ifdef __CUDACC__
#define DOVETAIL_HOST_DEVICE __host__ __device__
#else
#define DOVETAIL_HOST_DEVICE
#endif

namespace dovetail {

/// An array on the device, as a kernel sees it. Unlike `std::span`, a const one gives const elements, so that
/// a kernel cannot write to what its caller will not copy back.
template <typename T>
class device_span {
public:
  device_span() = default;
  DOVETAIL_HOST_DEVICE device_span(T* first, std::size_t size) : first_(first), size_(size) {}

  template <typename Writable>
    requires std::is_same_v<const Writable, T>
  DOVETAIL_HOST_DEVICE device_span(device_span<Writable> other) : first_(other.data()), size_(other.size()) {}

  [[nodiscard]] DOVETAIL_HOST_DEVICE std::size_t size() const { return size_; }
  [[nodiscard]] DOVETAIL_HOST_DEVICE bool empty() const { return size_ == 0; }

  [[nodiscard]] DOVETAIL_HOST_DEVICE T* data() { return first_; }
  [[nodiscard]] DOVETAIL_HOST_DEVICE T* begin() { return first_; }
  [[nodiscard]] DOVETAIL_HOST_DEVICE T* end() { return first_ + size_; }
  DOVETAIL_HOST_DEVICE T& operator[](std::size_t at) { return first_[at]; }

  [[nodiscard]] DOVETAIL_HOST_DEVICE const T* data() const { return first_; }
  [[nodiscard]] DOVETAIL_HOST_DEVICE const T* begin() const { return first_; }
  [[nodiscard]] DOVETAIL_HOST_DEVICE const T* end() const { return first_ + size_; }
  DOVETAIL_HOST_DEVICE const T& operator[](std::size_t at) const { return first_[at]; }

private:
  T* first_ = nullptr;  // It comes first, since a pipeline adds its slot's address here.
  std::size_t size_ = 0;
};

namespace detail {

/// The kernel parameters that stand for an array.
template <typename Parameter>
struct view_traits {};

template <typename T>
struct view_traits<T*> {
  using element = T;
};

template <typename T>
struct view_traits<device_span<T>> {
  using element = T;
};

template <typename Parameter>
using element_of = typename view_traits<Parameter>::element;

template <typename Parameter, typename T>
concept view_of = std::is_same_v<element_of<Parameter>, T> || std::is_same_v<element_of<Parameter>, const T>;

}  // namespace detail
}  // namespace dovetail
