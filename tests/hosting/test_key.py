import os

from mnist_app.hosting.key import owners_key


def test_the_key_is_long_lasts_between_starts_and_is_its_owners_alone(home):
    assert owners_key() == owners_key() and len(owners_key()) >= 32
    assert os.name == "nt" or (home / "key").stat().st_mode & 0o077 == 0
