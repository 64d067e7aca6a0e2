import pytest
from fixing import User


@pytest.fixture
def user(tmp_path):
    home = tmp_path / "home of José"
    home.mkdir()
    return User(home)
