import polars as pl

import nearwise

LINES = [
    "code,share,price,*,label",
    '1.10,1%,"$1,000.50",2,a',
    "2,5%,$3,NA,b",
    "1e3,7%,$4.00,2.5,c",
    "7.0,9%,$5,4,a",
]


def test_cells_are_written_as_they_were_typed(tmp_path):
    (data := tmp_path / "rows.csv").write_text("\n".join(LINES))
    nearwise.cluster(data, clusters=2, scale=True, classes="a,b", output=tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.rsplit(",", 1)[0] for line in written] == [*LINES[:3], LINES[4]]


def test_plain_numbers_stay_numbers_in_a_format_that_has_them(tmp_path):
    (data := tmp_path / "rows.csv").write_text("\n".join(LINES))
    nearwise.cluster(data, clusters=2, scale=True, output=tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet").to_dict(as_series=False)
    assert (written["code"], written["*"]) == (["1.10", "2", "1e3", "7.0"], [2, None, 2.5, 4])
