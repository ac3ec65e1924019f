#pragma once

// Files and folders that commands write. Every failure is an `input_error`.

#include <filesystem>
#include <string>
#include <string_view>

namespace dovetail::experiments {

/// Whether they name one file, which need not exist yet. A device or a named pipe may be shared, and is none.
[[nodiscard]] bool is_same_file(const std::string& one, const std::string& other);

/// Whether writing `bytes` there would lose nothing: no file is there, or it is empty, or it holds just
/// those.
[[nodiscard]] bool is_free_for(const std::filesystem::path& file, std::string_view bytes);

/// Writes to `wanted`, or if that holds something else, to the first free name with -2, -3 and so on before
/// its extension. Gives the path.
[[nodiscard]] std::string save_under_free_name(const std::filesystem::path& wanted, std::string_view bytes);

/// Refuses a folder that could not be made or written to, and makes nothing. Messages name the `option`.
void check_folder(const std::filesystem::path& folder, std::string_view option);

/// With those above it, unless it is there.
void make_folder(const std::string& path);

}  // namespace dovetail::experiments
