#pragma once

#include "real/tools.hpp"

namespace dovetail::detail {

/// out[column][row] = a[row][column]
struct transpose {
  static constexpr unsigned side = 64;
  static kernel_shape shape() {
    return {.name = "transpose",
            .inputs = {{}},
            .output = output_form::transposed,
            .square = true,
            .granule = 32,
            .block = side};
  }
  static void reference(const kernel_arguments& data);
  static void on_cpu(const kernel_arguments& data);
  struct on_gpu;
};

#ifdef __CUDACC__

struct transpose::on_gpu {
  struct shared {
    word words[side][side + 1];  // The spare column puts the words of a column into different banks.
  };

  __device__ static void run(const kernel_arguments& data, unsigned block, shared& tile) {
    // Neighbouring blocks go down the input, and so write along the output, where a stride costs more.
    const auto blocks_down = static_cast<unsigned>((data.count + side - 1) / side);
    const std::uint64_t row = data.first + std::uint64_t{block % blocks_down} * side;
    const std::uint64_t column = std::uint64_t{block / blocks_down} * side;
    const auto rows = static_cast<unsigned>(min(std::uint64_t{side}, data.first + data.count - row));
    const auto columns = static_cast<unsigned>(min(std::uint64_t{side}, data.size - column));
    const word* from = data.a + row * data.size + column;
    word* to = data.out + column * data.count + (row - data.first);
    if (data.size % 4 == 0 && rows == side && columns == side) {
      whole_square(from, data.size, to, data.count, tile);
    } else {
      any_part(from, data.size, to, data.count, rows, columns, tile);
    }
  }

private:
  __device__ static void whole_square(const word* from, std::uint64_t size, word* to, std::uint64_t to_pitch,
                                      shared& tile) {
    constexpr unsigned stride = block_threads / (side / 4);
    const unsigned x = threadIdx.x % (side / 4) * 4;
    const unsigned y = threadIdx.x / (side / 4);
    uint4 held[side / stride];
    for (unsigned step = 0; step < side / stride; ++step)
      held[step] = *reinterpret_cast<const uint4*>(from + (y + step * stride) * size + x);
    for (unsigned step = 0; step < side / stride; ++step) {
      word* line = &tile.words[y + step * stride][x];
      line[0] = held[step].x;
      line[1] = held[step].y;
      line[2] = held[step].z;
      line[3] = held[step].w;
    }
    __syncthreads();
    for (unsigned line = y; line < side; line += stride) {
      store_vector(to + line * to_pitch + x, {tile.words[x][line], tile.words[x + 1][line],
                                              tile.words[x + 2][line], tile.words[x + 3][line]});
    }
  }

  __device__ static void any_part(const word* from, std::uint64_t size, word* to, std::uint64_t to_pitch,
                                  unsigned rows, unsigned columns, shared& tile) {
    constexpr unsigned stride = block_threads / side;
    const unsigned x = threadIdx.x % side;
    const unsigned y = threadIdx.x / side;
    word held[side / stride];
    for (unsigned step = 0; step < side / stride; ++step) {
      const unsigned line = y + step * stride;
      held[step] = line < rows && x < columns ? from[line * size + x] : 0;
    }
    for (unsigned step = 0; step < side / stride; ++step) tile.words[y + step * stride][x] = held[step];
    __syncthreads();
    for (unsigned line = y; line < columns && x < rows; line += stride)
      to[line * to_pitch + x] = tile.words[x][line];
  }
};

#else

inline void transpose::reference(const kernel_arguments& data) {
  for (std::uint64_t row = data.first; row < data.first + data.count; ++row) {
    for (std::uint64_t column = 0; column < data.size; ++column)
      data.out[column * data.size + row] = data.a[row * data.size + column];
  }
}

/// Turns 4 by 4 words in registers.
inline void transpose_four(const word* from, std::uint64_t from_pitch, word* to, std::uint64_t to_pitch) {
  using four [[gnu::vector_size(16)]] = word;
  std::array<four, 4> in{};
  for (std::size_t line = 0; line < 4; ++line) std::memcpy(&in[line], from + line * from_pitch, sizeof(four));
  const four low_top = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
  const four high_top = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
  const four low_bottom = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
  const four high_bottom = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
  const std::array out{__builtin_shufflevector(low_top, low_bottom, 0, 1, 4, 5),
                       __builtin_shufflevector(low_top, low_bottom, 2, 3, 6, 7),
                       __builtin_shufflevector(high_top, high_bottom, 0, 1, 4, 5),
                       __builtin_shufflevector(high_top, high_bottom, 2, 3, 6, 7)};
  for (std::size_t line = 0; line < 4; ++line) std::memcpy(to + line * to_pitch, &out[line], sizeof(four));
}

/// A band of rows is turned 128 columns at a time, in the first-level cache. It has few rows, which the
/// prefetcher can follow.
inline constexpr std::uint64_t band_rows = 32;
inline constexpr std::uint64_t band_columns = 128;
inline constexpr std::uint64_t line_words = 16;
using turned_block = std::array<word, (band_rows + line_words) * band_columns>;

inline void turn_block(const word* from, std::uint64_t size, std::uint64_t rows, std::uint64_t columns,
                       turned_block& turned) {
  constexpr std::size_t height = band_rows + line_words;
  for (std::uint64_t row = 0; row < rows; row += 4) {
    for (std::uint64_t column = 0; column < columns; column += 4) {
      if (row + 4 <= rows && column + 4 <= columns) {
        transpose_four(from + row * size + column, size, &turned[column * height + row], height);
        continue;
      }
      for (std::uint64_t y = row; y < std::min(rows, row + 4); ++y) {
        for (std::uint64_t x = column; x < std::min(columns, column + 4); ++x)
          turned[x * height + y] = from[y * size + x];
      }
    }
  }
}

/// Only whole cache lines are written past the cache. So where the output's rows do not start on one, each
/// takes its part of a band from the next line on, and reaches that far into the next band.
inline void transpose_band(const kernel_arguments& data, std::uint64_t row) {
  const std::uint64_t size = data.size;
  const std::uint64_t left = data.first + data.count - row;
  const auto words_to_line = [](const word* at) {
    return -(reinterpret_cast<std::uintptr_t>(at) / sizeof(word)) % line_words;
  };
  const bool is_aligned = size % line_words == 0 && words_to_line(data.out + row) == 0;
  const std::uint64_t rows = std::min(left, band_rows + (is_aligned ? 0 : line_words));
  turned_block turned;  // NOLINT(*-member-init): written before it is read.
  for (std::uint64_t first = 0; first < size; first += band_columns) {
    const std::uint64_t columns = std::min(band_columns, size - first);
    // The lines at a tile's two edges are written in part, so they are read first. Asking for all of a
    // block's at once spares waiting for each.
    for (std::uint64_t column = 0; !is_aligned && column < columns; ++column) {
      const word* to = data.out + (first + column) * size + row;
      if (row == data.first) __builtin_prefetch(to, 1, 2);
      if (rows == left) __builtin_prefetch(to + left - 1, 1, 2);
    }
    turn_block(data.a + row * size + first, size, rows, columns, turned);
    for (std::uint64_t column = 0; column < columns; ++column) {
      word* to = data.out + (first + column) * size + row;
      const word* from = &turned[column * (band_rows + line_words)];
      const std::uint64_t skew = std::min(rows, words_to_line(to));
      if (row == data.first) std::copy_n(from, skew, to);
      write_through(to + skew, from + skew, std::min(band_rows, rows - skew));
    }
  }
}

inline void transpose::on_cpu(const kernel_arguments& data) {
  vectorised([&] {
    for (std::uint64_t row = data.first; row < data.first + data.count; row += band_rows)
      transpose_band(data, row);
  });
}

#endif

}  // namespace dovetail::detail
