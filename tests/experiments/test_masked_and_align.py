from pathlib import Path

import numpy as np
import pytest


def run(command, line, *more):
    name, *fields = line.split()
    return command(name, *(f"--config.{field}" for field in fields), *more)


@pytest.mark.slow
def test_an_encoder_fills_a_blank_from_its_right_and_cannot_see_what_is_masked(command):
    pairs = np.random.default_rng(0).integers(4, size=3000)
    Path("pairs.txt").write_text("".join(f"{'abcd'[i]} {'wxyz'[i]}\n" for i in pairs))
    small = "width=32 layers=1 context=8 optimizer=adam learning_rate=0.01"
    _, _, results = run(command, f"masked data=pairs.txt steps=1500 {small}", "--config.prompt=___ y", "--workdir=work")
    assert results["filled"] == ["c"] and results["metrics"]["test_accuracy"] > 0.75  # a partner may be masked too
    status, output, _ = run(command, "masked model=work", "--config.prompt=d [MASK]", "--workdir=again")
    assert status == 0 and "1       'z'" in output.out

    Path("noise.txt").write_text(" ".join("abcd"[i] for i in np.random.default_rng(1).integers(4, size=20_000)))
    Path("work").rename("first")
    _, _, results = run(command, f"masked data=noise.txt steps=200 {small}", "--workdir=work")
    assert (
        abs(results["metrics"]["test_accuracy"] - 0.25) < 4 * (0.25 * 0.75 / results["metrics"]["masked_tokens"]) ** 0.5
    )


@pytest.mark.slow
@pytest.mark.parametrize(("related", "least", "most"), [(True, 0.95, 1), (False, 0, 0.5)])
def test_two_towers_match_rows_to_captions_only_if_they_are_related(command, related, least, most):
    random = np.random.default_rng(0)
    points = random.choice([-1, 1], (400, 2))
    described = points if related else random.permutation(points)
    captions = [f"{'east' if x > 0 else 'west'} and {'north' if y > 0 else 'south'}" for x, y in described]
    rows = zip(captions, points + random.normal(0, 0.1, points.shape), strict=True)
    Path("pairs.csv").write_text("caption,x,y\n" + "".join(f"{caption},{x},{y}\n" for caption, (x, y) in rows))
    _, _, results = run(command, "align data=pairs.csv target=caption epochs=15", "--workdir=work")
    assert least <= results["metrics"]["test_accuracy"] <= most and results["metrics"]["captions"] == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("masked prompt=nothing", "has no blank"),
        ("masked mask_share=0", "no training, validation or test token is masked"),
        ("masked width=30", "multiple of heads"),
        ("masked context=4 prompt=a,b,c,___", "the context holds 4"),
        ("align data=diabetes", "holds numbers, and not texts"),
        ("align batch_size=1", "at least 2"),
    ],
)
def test_bad_input_is_refused_before_anything_is_trained(command, line, message):
    status, output, _ = run(command, line, "--workdir=work")
    assert status == 2 and message in output.err.splitlines()[-1] and not Path("work").exists()
