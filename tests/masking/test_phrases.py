import pytest

from metric_impl.networks.phrases import one_of


@pytest.mark.parametrize(
    ("phrase", "one"),
    [
        ("balloons in the sky", "a balloon in the sky"),
        ("A flock of birds", "a bird"),
        ("a small herd of sheep", "a sheep"),
        ("all of the red boxes", "a red box"),
        ("two puppies", "a puppy"),
        ("the flies", "a fly"),
        ("running horses", "a running horse"),
        ("the dogs chase a ball", "a dog chase a ball"),
        ("people dancing", "a person dancing"),
        ("ocean waves", "a ocean wave"),
        ("German shepherds", "a german shepherd"),
    ],
)
def test_several_things_are_sought_one_by_one(phrase, one):
    assert one_of(phrase) == one


@pytest.mark.parametrize(
    "phrase",
    [
        "the dog runs",
        "dog fetches a stick",
        "the man waves",
        "a horse whinnies",
        "girl holding balloons",
        "the cat with stripes",
        "the sports car",
        "the dog's tail",
        "the bus",
        "grass",
        "a glass of water",
        "one of the birds",
    ],
)
def test_one_thing_is_one_instance(phrase):
    assert one_of(phrase) is None
