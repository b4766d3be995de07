import numpy as np
import pytest

from mnist_app.figures import paper, series
from mnist_app.runs.record import Curves, Point


def named(*runs):
    return {f"run-{number}": run for number, run in enumerate(runs)}


def lines(axes):
    return {bars.get_label(): bars[0].get_xydata() for bars in axes.containers}


def test_error_against_the_amount_of_data_is_sorted_and_on_log_axes(run_with):
    sizes = {1000: 0.1, 100: 0.3, 10_000: 0.03}
    runs = named(
        *(run_with(error, train_size=size, epochs=size // 100) for size, error in sizes.items())
    )
    [axes] = series.against_setting(runs).axes
    assert axes.get_xlabel() == "Training images (with epochs)"
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert np.allclose(lines(axes)["validation"], sorted(sizes.items()))
    assert np.allclose(lines(axes)["training"][:, 1], [0.15, 0.05, 0.015])


def test_runs_that_differ_only_by_seed_give_a_mean_and_a_spread(run_with):
    runs = named(*(run_with(error, seed=seed) for seed, error in enumerate([0.1, 0.2, 0.3])))
    [row] = series.setting_table(series.run_table(runs)).itertuples()
    assert (row.runs, row.validation_error, row.validation_error_std) == pytest.approx(
        (3, 0.2, 0.1)
    )
    bars = series.against_setting(runs).axes[0].containers[1]
    assert bars[2][0].get_segments()[0][:, 1] == pytest.approx([0.1, 0.3])


def test_runs_that_differ_in_no_recorded_way_are_not_averaged(run_with):
    runs = named(run_with(0.1), run_with(0.3), run_with(0.2, seed=1))
    [axes] = series.against_setting(runs).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == [*runs]


def test_a_grid_has_a_line_for_each_value_of_its_second_setting(run_with):
    grid = [(rate, augment) for rate in (0.001, 0.01, 0.1) for augment in (False, True)]
    runs = named(
        *(run_with(rate + augment / 2, lr=rate, augment=augment) for rate, augment in grid)
    )
    held_out = series.against_setting(runs).axes[1]
    assert held_out.get_xlabel() == "Learning rate"
    assert lines(held_out)["on"][:, 1] == pytest.approx([0.501, 0.51, 0.6])


def test_zero_has_a_place_among_powers_of_ten(run_with):
    runs = named(*(run_with(0.1, weight_decay=decay) for decay in (0, 1e-4, 1e-2)))
    assert series.against_setting(runs).axes[0].get_xscale() == "symlog"


def test_a_run_from_elsewhere_is_not_judged_on_our_validation_images(run_with):
    curves = Curves(training=[Point(step / 20, 1, min(0.9, step / 10)) for step in range(1, 21)])
    elsewhere = {"trained_elsewhere": True, "training_accuracy": None, "curves": curves}
    runs = named(*(run_with(0, augment=augment).with_(**elsewhere) for augment in (False, True)))
    drawn = lines(series.against_setting(runs).axes[0])
    assert [*drawn] == ["training", "test"]
    assert drawn["training"][:, 1] == pytest.approx([0.1, 0.1])
    assert not series.against_setting({k: run.with_(test_accuracy=None) for k, run in runs.items()})


@pytest.mark.filterwarnings("error")
def test_unlike_runs_with_odd_names_are_all_in_the_legend(run_with):
    imported = run_with(0.2).with_(recipe=None, imported="a.pt", arguments={"size": r"'$\x$'"})
    runs = {"_first": run_with(0.1, freeze="fc1"), "second": imported}
    together = series.curves(runs)
    assert [text.get_text() for text in together.axes[1].get_legend().texts][:2] == [*runs]
    assert paper.png(together) != paper.png(series.against_setting(runs))
