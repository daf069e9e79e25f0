import pytest

from altquery_trainer.read.personal import is_personal


@pytest.mark.parametrize(
    "query",
    [
        "order for jo.doe+shop@example.co.uk",
        "212-555-0123",
        "who is (212) 555-0123",
        "1-800-555-0123 hours",
        "212 555 0123",
        "212.555.0123",
        "+44 20 7946 0958",
        "+4915112345678",
        "020 7946 0958",
        "07700 900123",
        "06 12 34 56 78",
        "call me 2125550123",
        "4111111111111111",
        "card 4111 1111 1111 1111 12 28",
        "5500-0000-0000-0004",
        "3782 822463 10005",
    ],
)
def test_personal(query):
    assert is_personal(query)


@pytest.mark.parametrize(
    "query",
    [
        "885909950805",
        "phone 885909950805",
        "0 12345 67890 5",
        "4006381333931",
        "978-0-306-40615-7",
        "0-306-40615-2",
        "0306406152",
        "2607017063",
        "04152-37010",
        "wb-212-555-0123",
        "205/55 r16 91v",
        "300 600 1200 mm",
        "1920x1080 @60.00hz",
        "logo@2x.png",
        "2010 2011 2012 2013",
        "01-02-2024",
        "192.168.100.200",
        "4111111111111112",
    ],
)
def test_product_codes_and_sizes(query):
    assert not is_personal(query)
