import pytest

from pipeline.models.zoo.auto import candidates, default_size, first_that


@pytest.mark.parametrize(
    ("name", "native", "size"),
    [("resnet8", (480, 640), (32, 32)), ("mobilenet_v1", (480, 640), (96, 96)), (None, (24, 40), (24, 40))],
)
def test_a_named_model_gets_a_size_that_suits_it_and_is_never_above_the_photos(name, native, size):
    assert default_size(name, native) == size


def test_a_given_size_or_width_is_kept_by_every_candidate():
    assert {choice.size for choice in candidates((24, 40), (480, 640), 5000)} == {(24, 40)}
    assert {choice.width for choice in candidates(None, (480, 640), 5000, width=0.5)} == {0.5}


def test_the_best_candidate_that_suits_is_found_in_a_few_tries():
    choices = candidates(None, (480, 640), 5000)
    for best in range(len(choices) + 1):
        tried, suiting = set(), choices[best:]

        def suits(choice, tried=tried, suiting=suiting):
            tried.add(choice)
            return choice in suiting

        assert first_that(suits, choices) == next(iter(suiting), None)
        assert len(tried) <= 5
