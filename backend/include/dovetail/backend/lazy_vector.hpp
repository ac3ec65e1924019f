#pragma once

#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include "dovetail/backend/detail/mirror.hpp"

namespace dovetail {

/// A vector that host and kernels both use, and that crosses the link only when the other side has changed
/// it. Kernels see a `device_span` of its elements' device type, and cannot change its size.
///
/// Any access that is not const counts as a change, so read through `read()` or `std::as_const`. References
/// and iterators are good only until a kernel next takes the vector.
template <typename T>
class lazy_vector {
  static_assert(!std::is_same_v<T, bool>, "std::vector<bool> is no array; use char");
  using element = device_type_of<T>;

public:
  using value_type = T;
  using size_type = std::size_t;
  using iterator = typename std::vector<T>::iterator;
  using const_iterator = typename std::vector<T>::const_iterator;
  using device_type = device_span<element>;

  lazy_vector() = default;
  explicit lazy_vector(size_type size, const T& value = T()) : mirror_(std::vector<T>(size, value)) {}
  lazy_vector(std::initializer_list<T> values) : mirror_(std::vector<T>(values)) {}
  lazy_vector(std::vector<T> values) : mirror_(std::move(values)) {}
  template <std::input_iterator Iterator>
  lazy_vector(Iterator first, Iterator last) : mirror_(std::vector<T>(first, last)) {}

  lazy_vector(const lazy_vector& other) : mirror_(other.mirror_) {}
  lazy_vector(lazy_vector&&) noexcept = default;
  lazy_vector& operator=(lazy_vector other) noexcept {
    swap(other);
    return *this;
  }

  // These move nothing across the link.
  [[nodiscard]] size_type size() const { return mirror_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  void clear() { mirror_.overwrite().clear(); }
  void assign(size_type size, const T& value) { mirror_.overwrite().assign(size, value); }
  void swap(lazy_vector& other) noexcept { mirror_.swap(other.mirror_); }

  // These bring the host up to date.
  [[nodiscard]] const std::vector<T>& read() const { return mirror_.read(); }
  const T& operator[](size_type at) const { return read()[at]; }
  [[nodiscard]] const T& at(size_type position) const { return read().at(position); }
  [[nodiscard]] const T& front() const { return read().front(); }
  [[nodiscard]] const T& back() const { return read().back(); }
  [[nodiscard]] const T* data() const { return read().data(); }
  [[nodiscard]] const_iterator begin() const { return read().begin(); }
  [[nodiscard]] const_iterator end() const { return read().end(); }
  friend bool operator==(const lazy_vector& a, const lazy_vector& b) { return a.read() == b.read(); }

  // These also leave the device behind. `edit` has all that `std::vector` has.
  [[nodiscard]] std::vector<T>& edit() { return mirror_.edit(); }
  T& operator[](size_type at) { return edit()[at]; }
  [[nodiscard]] T& at(size_type position) { return edit().at(position); }
  [[nodiscard]] T& front() { return edit().front(); }
  [[nodiscard]] T& back() { return edit().back(); }
  [[nodiscard]] T* data() { return edit().data(); }
  [[nodiscard]] iterator begin() { return edit().begin(); }
  [[nodiscard]] iterator end() { return edit().end(); }
  void push_back(T value) { edit().push_back(std::move(value)); }
  template <typename... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return edit().emplace_back(std::forward<Arguments>(arguments)...);
  }
  void pop_back() { edit().pop_back(); }
  iterator insert(const_iterator before, T value) { return edit().insert(before, std::move(value)); }
  iterator erase(const_iterator position) { return edit().erase(position); }
  iterator erase(const_iterator first, const_iterator last) { return edit().erase(first, last); }
  void reserve(size_type size) { edit().reserve(size); }
  void resize(size_type size, const T& value = T()) {
    if (size != this->size()) edit().resize(size, value);
  }

  /// Brings the device up to date, for a `transform` or a launch of your own on the handle's stream.
  [[nodiscard]] device_span<const element> read_on(const gpu& card) const { return mirror_.on(card); }

  /// That also leaves the host behind.
  [[nodiscard]] device_type write_on(const gpu& card)
    requires detail::comes_back<T>
  {
    const device_type all = mirror_.on(card);
    mirror_.mark_written();
    return all;
  }

  /// For a pipeline, which orders its tasks itself. Whatever else needs the device's copy waits for those.
  [[nodiscard]] detail::lent_array<T> lend(const gpu& card, bool is_written) const
    requires detail::plain<T>
  {
    detail::lent_array<T> all = mirror_.lend(card);
    if (is_written) mirror_.mark_written();
    return all;
  }

  // The hooks of device_traits.hpp.
  [[nodiscard]] device_type transform(const gpu& card) const { return mirror_.on(card); }
  [[nodiscard]] device_reference<device_type> get_device_reference(const gpu& card) const {
    return mirror_.reference_on(card);
  }
  void dirty(const device_reference<device_type>& /*changed*/)
    requires detail::comes_back<T>
  {
    mirror_.mark_written();
  }

private:
  template <typename>
  friend class detail::mirror;

  mutable detail::mirror<T> mirror_;
};

}  // namespace dovetail
