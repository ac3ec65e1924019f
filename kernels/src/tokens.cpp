#include "dovetail/kernels/detail/tokens.hpp"

namespace dovetail::detail {

std::vector<token_holder> plan_tokens(const workload& planned) {
  const command_numbers number(planned);
  std::vector<std::vector<std::uint32_t>> known_after(number.size());
  std::vector<token_holder> holders;
  for (const command_ref ref : topological_order(planned)) {
    std::vector<std::uint32_t> sources;
    for_each_predecessor(planned, ref, [&](command_ref input) {
      const std::vector<std::uint32_t>& more = known_after[number(input)];
      sources.insert(sources.end(), more.begin(), more.end());
    });
    std::ranges::sort(sources);
    sources.erase(std::unique(sources.begin(), sources.end()), sources.end());

    const command_resource resource = resource_of(planned.tasks[ref.task].commands[ref.index].kind);
    const bool on_cpu = resource == command_resource::worker_thread;
    if (!on_cpu && resource != command_resource::multiprocessors) {
      known_after[number(ref)] = std::move(sources);
      continue;
    }
    const auto own = static_cast<std::uint32_t>(holders.size());
    token_holder next{.ref = ref,
                      .sources = std::move(sources),
                      .salt = scramble(own + 1),
                      .runs_on_cpu = on_cpu,
                      .on_host = on_cpu};
    for (const std::uint32_t source : next.sources) holders[source].on_host |= next.on_host;
    known_after[number(ref)] = {own};
    holders.push_back(std::move(next));
  }
  return holders;
}

std::vector<std::uint32_t> expected_tokens(std::span<const token_holder> holders,
                                           std::span<const task_id> rejected) {
  std::vector<std::uint32_t> tokens(holders.size());
  for (std::size_t at = 0; at < holders.size(); ++at) {
    if (std::ranges::binary_search(rejected, holders[at].ref.task)) continue;
    tokens[at] = holders[at].salt;
    for (const std::uint32_t source : holders[at].sources) tokens[at] += scramble(tokens[source]);
  }
  return tokens;
}

}  // namespace dovetail::detail
