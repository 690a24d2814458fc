import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.cluster import KMeans

from kmeans_spark import cli

COLORS = np.array([[200, 30, 30], [10, 20, 90], [240, 240, 200]], np.uint8)
PATTERN = np.add.outer(np.arange(24) // 8, np.arange(40) // 25) % 3  # no turn or mirror maps it to itself
RGB = COLORS[PATTERN]
GREY = np.array([90, 20, 230], np.uint8)[PATTERN]
LABEL_GREYS = np.array([127, 0, 254])[PATTERN]


def segment(tmp_path, image, name="in.png", k="3", **saving):
    image.save(tmp_path / name, **saving)
    return run(tmp_path / name, tmp_path / "out", k)


def run(file, output, k):
    assert cli.main(["image", str(file), "--output", str(output), "--k", k]) == 0
    return output / (output / "LATEST").read_text().strip()


def pixels(file, mode="RGB"):
    with Image.open(file) as image:
        return np.asarray(image.convert(mode))


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def palette_image():
    image = Image.fromarray(PATTERN.astype(np.uint8))
    image.putpalette(COLORS.tobytes())
    return image


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("colour.png", Image.fromarray(RGB), RGB),
        ("opaque.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("cmyk.tiff", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("palette.png", palette_image(), RGB),
        ("palette.gif", palette_image(), RGB),
        ("grey.png", Image.fromarray(GREY), np.dstack([GREY] * 3)),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
        ("deep.tiff", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")), np.dstack([GREY] * 3)),
        (
            "float.tiff",
            Image.fromarray(GREY / np.float32(255)),
            np.dstack([np.array([85, 0, 255])[PATTERN]] * 3),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_three_colours_come_back_exactly(tmp_path, name, image, expected):
    folder = segment(tmp_path, image, name)
    np.testing.assert_array_equal(pixels(folder / "k3.png"), expected)
    np.testing.assert_array_equal(pixels(folder / "k3-labels.png", "L"), LABEL_GREYS)


def test_sixteen_bit_levels_within_one_eight_bit_step_are_told_apart(tmp_path):
    folder = segment(tmp_path, Image.fromarray(np.array([1010, 1000, 1020], np.uint16)[PATTERN]))
    np.testing.assert_array_equal(pixels(folder / "k3-labels.png", "L"), LABEL_GREYS)


@pytest.mark.parametrize("name", ["in.png", "in.tiff", "in.jpg"])
def test_exif_rotation_is_applied_and_no_exif_is_copied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "The photographer"
    folder = segment(
        tmp_path,
        Image.fromarray(np.rot90(RGB)),
        name,
        exif=exif,
        quality=100 if "jpg" in name else None,
        subsampling=0,
    )
    np.testing.assert_array_equal(pixels(folder / "k3-labels.png", "L"), LABEL_GREYS)
    with Image.open(folder / "k3.png") as result:
        assert not result.getexif()


def test_invisible_pixels_take_no_cluster_and_stay_invisible(tmp_path):
    alpha = np.array([255, 128, 0], np.uint8)[PATTERN]
    folder = segment(tmp_path, Image.fromarray(np.dstack([RGB, alpha])), k="2")

    result = pixels(folder / "k2.png", "RGBA")
    np.testing.assert_array_equal(result[..., 3], alpha)
    np.testing.assert_array_equal(result[alpha > 0, :3], RGB[alpha > 0])
    np.testing.assert_array_equal(pixels(folder / "k2-labels.png", "LA")[..., 1], 255 * (alpha > 0))
    assert summary_of(folder)["sizes"] == [(PATTERN == 1).sum(), (PATTERN == 0).sum()]


@pytest.mark.parametrize(
    ("image", "key"),
    [
        (palette_image(), 2),
        (Image.fromarray(RGB), (240, 240, 200)),
        (Image.fromarray(GREY), 230),
        (Image.fromarray(GREY.astype(np.uint16) * 257), 230 * 257),
    ],
)
def test_a_colour_declared_transparent_is_invisible(tmp_path, image, key):
    folder = segment(tmp_path, image, k="2", transparency=key)
    np.testing.assert_array_equal(pixels(folder / "k2.png", "RGBA")[..., 3] == 0, PATTERN == 2)
    assert summary_of(folder)["wssse"] == pytest.approx(0, abs=1e-6)


def test_more_clusters_than_colours(tmp_path):
    folder = segment(tmp_path, Image.fromarray(RGB), k="1..5")
    np.testing.assert_array_equal(pixels(folder / "k5.png"), RGB)
    assert (pixels(folder / "k1.png") == np.rint(RGB.mean(axis=(0, 1)))).all()
    assert pd.read_csv(tmp_path / folder / "clusters.csv").groupby("k").size().tolist() == [1, 2, 3, 3, 3]


@pytest.mark.parametrize("name", ["astronaut.png", "camera.png"])
def test_cost_on_photographs_is_no_worse_than_scikit_learns(tmp_path, data_dir, name):
    file = data_dir / "images" / name
    folder = run(file, tmp_path, "3..4")
    rows = np.asarray(Image.open(file), float).reshape(512 * 512, -1)
    for result in summary_of(folder)["results"]:
        labels = pixels(folder / f"k{result['k']}-labels.png", "L").ravel()
        cost = sum(rows[labels == grey].var(axis=0).sum() * (labels == grey).sum() for grey in set(labels))
        assert result["wssse"] == pytest.approx(cost, rel=1e-3)
        assert cost <= 1.001 * KMeans(result["k"], random_state=0).fit(rows).inertia_


@pytest.mark.parametrize(
    ("name", "k", "cause"),
    [
        ("missing.png", "2", "missing.png does not exist"),
        ("notes.png", "2", "not a picture"),
        ("cut.png", "2", "truncated"),
        ("clear.png", "2", "wholly transparent"),
        ("clear.png", "257", "at most 256"),
        (".", "2", "is a folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, capsys, name, k, cause):
    (tmp_path / "notes.png").write_text("some notes")
    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:2000])

    assert cli.main(["image", str(tmp_path / name), "--output", str(tmp_path / "out"), "--k", k]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_job_does_not_import_spark(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "in.png")
    program = (
        "import sys; from kmeans_spark import cli;"
        "print(cli.main(['image', 'in.png', '--output', 'out']), 'pyspark' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split()[-2:] == ["0", "False"]
