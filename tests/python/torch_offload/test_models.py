import collections
import copy
import io
import re
from pathlib import Path

import dovetail
import pytest
import torch
import torch.utils.flop_counter
from torch import nn

WIDTH = 64
MATRIX = WIDTH * WIDTH * 4


def layers(count=12, bias=False):
    return nn.Sequential(*(nn.Sequential(nn.Linear(WIDTH, WIDTH, bias), nn.LayerNorm(WIDTH)) for _ in range(count)))


def size_of(model):
    return sum(each.numel() * each.element_size() for each in model.parameters())


def twins(model, example, device, share=0.5, **options):
    """The model resident, and offloaded into that share of its size."""
    resident = copy.deepcopy(model).to(device)
    offloaded = dovetail.torch.offload(model, example, int(size_of(model) * share), **options)
    assert offloaded.offloading.plan.fetched_bytes > 0
    return resident, offloaded


def assert_same(resident, offloaded, *inputs, **keywords):
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            torch.testing.assert_close(offloaded(*inputs, **keywords), resident(*inputs, **keywords), rtol=0, atol=0)


def least_memory_of(model, example):
    with pytest.raises(dovetail.InputError, match="too little") as refusal:
        dovetail.torch.offload(model, example, 1)
    return int(re.search(r"the least that will do is (\d+) B", str(refusal.value))[1])


class Chooser(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(WIDTH * (1 + i % 3), WIDTH) for i in range(10))
        self.layers[3].weight = self.layers[0].weight

    def forward(self, x, order=(0, 1, 2, 3, 4, 5, 1, 6, 7)):
        for i in order:
            x = self.layers[i](x.repeat(1, 1 + i % 3)).tanh()
        return x


class Borrower(nn.Module):
    """It calls none of the modules that own its weights."""

    def __init__(self):
        super().__init__()
        self.own = nn.ParameterList(torch.randn(WIDTH, WIDTH) / 8 for _ in range(12))

    def forward(self, x):
        first, second = self.own[0].T.chunk(2)
        kept = [nn.functional.dropout(self.own[1], training=False), self.own[2].data[1:].reshape(-1),
                torch.einsum("ij->ji", self.own[3]), self.own[4].view(torch.int32), self.own[5].T.reshape(-1)]
        for each in self.own[6:]:
            x = x.to(each.device, each.dtype) @ each
        return x @ torch.cat([second, first]), torch.stack([each.float().sum() for each in kept])


@pytest.mark.parametrize("bias", [False, True])
def test_outputs_equal_the_resident_ones_for_any_shape(device, bias):
    resident, offloaded = twins(layers(bias=bias), torch.randn(8, WIDTH), device)
    for shape in [(8,), (1,), (), (0,), (3, 5), (300,)]:
        assert_same(resident, offloaded, torch.randn(*shape, WIDTH, device=device))
    assert_same(resident, offloaded, torch.randn(5, 3, WIDTH, device=device).transpose(0, 1))
    assert not offloaded(torch.randn(WIDTH, device=device)).requires_grad


@pytest.mark.parametrize("share", [0.25, 0.4, 0.7])
def test_tied_repeated_unrecorded_and_reordered_modules_stay_right(device, share):
    resident, offloaded = twins(Chooser(), torch.randn(4, WIDTH), device, share)
    assert offloaded.layers[3].weight is offloaded.layers[0].weight
    x = torch.randn(4, WIDTH, device=device)
    for length in range(30):
        assert_same(resident, offloaded, x, torch.randint(10, (length,)).tolist())
        assert_same(resident, offloaded, x)
    assert_same(resident.layers[9], offloaded.layers[9], x)


def test_views_of_weights_outlive_their_turn_in_the_ring(device):
    assert_same(*twins(Borrower(), torch.randn(4, WIDTH), device, 0.2), torch.randn(4, WIDTH, device=device))


def test_attention_convolutions_and_recurrent_layers_stay_right(device):
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, 4, 128, batch_first=True), 6).eval()
    assert_same(*twins(encoder, torch.randn(2, 5, WIDTH), device), torch.randn(3, 7, WIDTH, device=device))
    pictures = nn.Sequential(*(nn.Conv2d(16, 16, 3, padding=1) for _ in range(8))).to(memory_format=torch.channels_last)
    assert_same(*twins(pictures, torch.randn(1, 16, 8, 8), device), torch.randn(2, 16, 9, 9, device=device))
    recurrent = nn.Sequential(layers(), nn.LSTM(WIDTH, 8))
    assert_same(*twins(recurrent, torch.randn(5, 2, WIDTH), device), torch.randn(4, 3, WIDTH, device=device))


def test_a_transformers_decoder_generates_the_same(device):
    transformers = pytest.importorskip("transformers")
    config = transformers.LlamaConfig(vocab_size=256, hidden_size=64, intermediate_size=160, num_hidden_layers=4,
                                      num_attention_heads=4, num_key_value_heads=2, tie_word_embeddings=True)
    tokens = torch.randint(3, 256, (2, 12), device=device)
    resident, offloaded = twins(transformers.LlamaForCausalLM(config).eval(), {"input_ids": tokens}, device)
    assert torch.equal(offloaded(tokens[:1, :7]).logits, resident(tokens[:1, :7]).logits)
    generated = [each.generate(tokens, max_new_tokens=6, do_sample=False) for each in (resident, offloaded)]
    assert torch.equal(*generated)


@pytest.mark.parametrize("name", ["test_vit", "test_convnext", "resnet10t"])
def test_a_timm_model_stays_right(device, name):
    model = pytest.importorskip("timm").create_model(name, num_classes=10).eval()
    assert_same(*twins(model, torch.randn(1, 3, 160, 160), device, 0.7), torch.randn(2, 3, 160, 160, device=device))


def test_a_small_budget_is_refused_with_the_least_that_does(device):
    model, x = Chooser(), torch.randn(4, WIDTH)
    expected = model(x)
    least = least_memory_of(model, x)
    assert 3 * MATRIX <= least < 3.5 * MATRIX
    assert torch.equal(model(x), expected) and "forward" not in vars(model)
    with pytest.raises(dovetail.InputError, match=f"least that will do is {least} B"):
        dovetail.torch.offload(model, x, least - 1)
    resident = copy.deepcopy(model).to(device)
    assert dovetail.torch.offload(model, x, least).offloading.least_memory == least
    assert_same(resident, model, x.to(device), range(10))


def test_the_least_budget_holds_all_weights_of_one_operation(device):
    class Joiner(Borrower):
        def forward(self, count):
            return torch.cat(list(self.own)[:count])

    assert least_memory_of(Joiner(), 3) == 3 * MATRIX
    model = dovetail.torch.offload(Joiner(), 3, 3 * MATRIX)
    with pytest.raises(dovetail.RunError, match="own.0, own.1, own.2, own.3 together"):
        model(4)
    assert model(2).shape == (2 * WIDTH, WIDTH)


def test_weights_keep_within_the_budget_and_a_pass_fetches_what_was_said(fake_cards):
    x = torch.randn(4, WIDTH)
    model = dovetail.torch.offload(Borrower(), x, 5 * MATRIX)
    card = fake_cards[0]
    model(x)
    before = card.fetched
    for _ in range(2):
        model(x)
    assert card.fetched - before == 2 * model.offloading.plan.fetched_bytes >= 2 * 7 * MATRIX
    assert 4 * MATRIX <= card.most_held <= 5 * MATRIX
    assert card.pinned_sizes == [8 * MATRIX, 4 * MATRIX]


def test_weights_keep_within_the_budget_by_pytorchs_count(gpu):
    model = nn.Sequential(*(nn.Linear(2048, 2048, False) for _ in range(12)))
    x = torch.randn(1, 2048, device=gpu)
    nn.Linear(2048, 2048, False, gpu)(x)  # cuBLAS takes its work area.
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    dovetail.torch.offload(model, x, "80 MiB")(x)
    assert 64 << 20 <= torch.cuda.max_memory_allocated() - before < 81 << 20
    model.offloading.restore()
    assert torch.cuda.memory_allocated() - before < 1 << 20


def test_a_budget_just_under_a_whole_page_is_kept_by_pytorchs_count(gpu):
    model = nn.Sequential(*(nn.Linear(2048, 2048, False) for _ in range(12)))
    x, budget = torch.randn(1, 2048, device=gpu), (80 << 20) - 4096
    nn.Linear(2048, 2048, False, gpu)(x)  # cuBLAS takes its work area.
    before = torch.cuda.memory_allocated()
    dovetail.torch.offload(model, x, budget)
    assert 64 << 20 <= torch.cuda.memory_allocated() - before <= budget


def test_passes_on_changing_streams_stay_right(gpu):
    model = nn.Sequential(*(nn.Linear(2048, 2048, False) for _ in range(12)))
    x = torch.randn(4096, 2048, device=gpu)
    resident, offloaded = twins(model, x, gpu, 0.3)
    expected, outputs = resident(x), []
    torch.cuda.synchronize()
    for _ in range(6):
        with torch.cuda.stream(torch.cuda.Stream()):
            outputs.append(offloaded(x))
    torch.cuda.synchronize()
    assert all(torch.equal(each, expected) for each in outputs)


def test_a_model_that_fits_is_left_plain_and_other_budgets_are_predicted(device):
    model = dovetail.torch.offload(layers(), torch.randn(4, WIDTH), "1 gib")
    assert all(type(each) is nn.Parameter and each.device.type == device for each in model.parameters())
    plans = [model.offloading.predict(count * MATRIX) for count in (3, 9)] + [model.offloading.plan]
    assert plans[0].fetched_bytes > plans[1].fetched_bytes > plans[2].fetched_bytes == 0
    assert re.fullmatch(r"<Offloading in 1 GiB: a pass fetches 0 B and takes [0-9.]+ ms>", repr(model.offloading))
    assert dovetail.simulate(model.offloading.workload(), "dmdas").makespan_us > 0


def test_timing_leaves_running_means_inputs_and_random_numbers_alone(device):
    model = nn.Sequential(nn.ReLU(inplace=True), layers(), nn.BatchNorm1d(WIDTH), nn.Dropout())
    x = torch.randn(8, WIDTH, device=device)
    inputs, state, random_state = x.clone(), copy.deepcopy(model.state_dict()), torch.get_rng_state()
    dovetail.torch.offload(model, x, 5 * MATRIX)
    assert torch.equal(x, inputs) and torch.equal(torch.get_rng_state(), random_state)
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0, check_device=False)


def test_a_model_that_sets_itself_up_in_its_first_pass_stays_right(device):
    class SetsItselfUp(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = layers()
            self.register_buffer("is_ready", torch.tensor(False))

        def forward(self, inputs):
            if not self.is_ready:
                self.body[3][0].weight.add_(1)
                self.is_ready.fill_(True)
            return self.body(inputs.by_name["x"])

    inputs = collections.namedtuple("Inputs", "by_name")
    example, later = (inputs(collections.OrderedDict(x=torch.randn(4, WIDTH, device=at))) for at in ("cpu", device))
    assert_same(*twins(SetsItselfUp(), example, device), later)


def test_a_pass_after_an_interrupted_fetch_is_right(fake_cards, monkeypatch):
    def interrupt(copies):
        raise KeyboardInterrupt

    x = torch.randn(4, WIDTH)
    resident, offloaded = twins(layers(), x, "cpu")
    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        patches.setattr(fake_cards[0], "fetch", interrupt)
        offloaded(x)
    assert_same(resident, offloaded, x)


def test_a_product_with_strided_inputs_takes_the_same_kernels_under_inference_mode(device):
    model = nn.Sequential(*(nn.Linear(300, 300, False) for _ in range(4)))
    resident, offloaded = twins(model, torch.randn(4, 300), device, 0.3)
    assert not offloaded.offloading.plan.stays
    x = torch.randn(2, 300, 7, device=device).transpose(1, 2)
    assert_same(resident, offloaded, x)

    def products_of(each):
        with torch.inference_mode(), torch.autograd.profiler.profile() as profile:
            each(x)
        return [event.name for event in profile.function_events if event.name in ("aten::mm", "aten::bmm")]

    assert products_of(offloaded) == products_of(resident) != []


@pytest.mark.parametrize("operation", [
    torch.inner, torch.linalg.matmul, nn.functional.linear,
    lambda x, weight: nn.functional.conv1d(x.T, weight[:, :, None], padding="same").T])
def test_autocast_reaches_the_parts_of_an_operator(device, operation):
    class Chain(nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = nn.ParameterList(torch.randn(WIDTH, WIDTH) / 8 for _ in range(6))

        def forward(self, x):
            for weight in self.weights:
                x = operation(x.float(), weight)
            return x

    x = torch.randn(4, WIDTH, device=device)
    resident, offloaded = twins(Chain(), x, device)
    with torch.autocast(device):
        assert_same(resident, offloaded, x)
        with torch.utils.flop_counter.FlopCounterMode(display=False):
            assert_same(resident, offloaded, x)


def test_weights_can_be_loaded_saved_and_restored(device):
    x = torch.randn(4, WIDTH, device=device)
    model, other = dovetail.torch.offload(layers(), x, 6 * MATRIX), layers().to(device)
    model.load_state_dict(other.state_dict())
    assert_same(other, model.to(device), x)

    saved = io.BytesIO()
    state = model.state_dict()
    torch.save(state, saved)
    assert saved.tell() < 1.2 * size_of(other)
    saved.seek(0)
    torch.testing.assert_close(torch.load(saved), other.state_dict(), check_device=False)
    with pytest.raises(dovetail.RunError, match="restore"):
        copy.deepcopy(model)

    model[:-1].requires_grad_(False)
    model.offloading.restore()
    assert all(type(each) is nn.Parameter and each.is_cpu for each in model.parameters())
    assert not any(each.requires_grad for each in model[:-1].parameters())
    assert not hasattr(model, "offloading") and model(x.cpu()).requires_grad
    torch.testing.assert_close([model.state_dict(), state], [other.state_dict()] * 2, check_device=False)
    assert_same(other, dovetail.torch.offload(model, x, 4 * MATRIX), x)


def test_a_model_may_be_made_and_offloaded_under_inference_mode(device):
    with torch.inference_mode():
        resident, offloaded = twins(layers(), torch.randn(4, WIDTH), device)
    assert_same(resident, offloaded, torch.randn(4, WIDTH, device=device))


def test_what_cannot_be_done_is_named(device):
    class Addresser(nn.Linear):
        def forward(self, x):
            assert self.weight.data_ptr()
            return super().forward(x)

    x = torch.randn(4, WIDTH)
    model = nn.Sequential(layers(), Addresser(WIDTH, WIDTH))
    with pytest.raises(dovetail.RunError, match="1.weight is streamed.*keep"):
        dovetail.torch.offload(model, x, 6 * MATRIX)
    for options, message in [({"keep": "2"}, "called '2'"), ({"memory": "3 parsecs"}, "memory: .*parsecs"),
                             ({"keep": [model[1]]}, "expected names"), ({"memory": float("inf")}, "memory: ")]:
        with pytest.raises(dovetail.InputError, match=message):
            dovetail.torch.offload(model, x, **{"memory": "1 GiB", **options})
    with pytest.raises(dovetail.InputError, match="0.0.weight has no values"):
        dovetail.torch.offload(layers().to("meta"), x, "1 GiB")

    dovetail.torch.offload(model, x, 6 * MATRIX, keep="1")
    for part in (model, model[0], nn.Sequential(model)):
        with pytest.raises(dovetail.InputError, match="already"):
            dovetail.torch.offload(part, x, "1 GiB")
    with pytest.raises(dovetail.RunError, match="moved or converted"):
        model.double()
    assert all(each.dtype == torch.float32 for each in model.parameters())
    with pytest.raises(dovetail.RunError, match="moved or converted"):
        model[0].double()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_it_says_so():
    with pytest.raises(dovetail.NoGpuError):
        dovetail.torch.offload(layers(), torch.randn(4, WIDTH), "1 GiB")


def test_the_manuals_example_runs(device):
    manual = (Path(__file__).parents[3] / "docs/offloading.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    assert names["y"].shape == (64, 1024) and names["model"].offloading.plan.fetched_bytes >= 48 << 20
