import pytest

from kmeans_spark import cli
from kmeans_spark.arguments import parse_options
from kmeans_spark.jobs import JOBS, find_job


def parsed(*argv):
    return parse_options("segment", find_job("segment"), argv)


def test_the_command_line_beats_the_config(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text(
        'input = "a.csv"\noutput = "out"\nk = 4\nseed = 3\nfresh = true\nfeatures = ["a,b", "c"]'
    )
    options = parsed("--config", str(config), "--k", "2..5", "--no-fresh")
    assert (options.input, options.k, options.seed, options.fresh) == ("a.csv", range(2, 6), 3, False)
    assert options.features == ("a,b", "c")


@pytest.mark.parametrize(
    ("config", "message"),
    [("kk = 3", "kk"), ('k = "many"', "many"), ("k = ", "job.toml"), ('id = ["a", "b"]', "one value")],
)
def test_a_bad_config_is_named(tmp_path, capsys, config, message):
    (tmp_path / "job.toml").write_text(config)
    assert cli.main(["segment", "a.csv", "--output", "out", "--config", str(tmp_path / "job.toml")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "name a job"),
        ("segmnt a.csv", "segmnt"),
        ("segment a.csv", "--output"),
        ("segment a.csv --output out --k 0", "--k"),
        ("segment a.csv --output out --k 9..2", "--k"),
        ("segment a.csv --output out --max-moved 30", "--max-moved"),
        ("segment a.csv --output out --algorithm dbscan", "dbscan"),
        ("score a.csv --output out", "--model"),
    ],
)
def test_bad_arguments_exit_2_with_one_line(capsys, command, message):
    assert cli.main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("job", JOBS)
def test_each_job_has_help(capsys, job):
    assert cli.main([job, "--help"]) == 0
    assert "--output DIR" in capsys.readouterr().out
