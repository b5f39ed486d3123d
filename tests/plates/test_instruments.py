"""Parts of the instruments' formats that the public samples don't show."""

import pytest

from wellscreen.errors import UserError
from wellscreen.plates.layout import read_layout
from wellscreen.plates.settings import LayoutSettings

D300 = """<Root><Protocol>
<MolarityConcentrationUnit>nM</MolarityConcentrationUnit><MassConcentrationUnit>ng_mL</MassConcentrationUnit>
<Fluids>
 <Fluid ID="0"><Name>x</Name><ConcentrationUnit>mM</ConcentrationUnit></Fluid>
 <Fluid ID="1"><Name>x - 1:100</Name><ConcentrationUnit>µM</ConcentrationUnit></Fluid>
 <Fluid ID="2"><Name>VEGF</Name><ConcentrationUnit>mg_mL</ConcentrationUnit></Fluid>
</Fluids>
<Plates><Plate><Wells>
 <Well Row="0" Col="0"><Fluid ID="1">2</Fluid><Fluid ID="0">500</Fluid></Well>
 <Well Row="0" Col="1"><Fluid ID="2">50</Fluid><Fluid ID="1">2</Fluid></Well>
</Wells>
<Randomize><Well R="0" C="0" ToR="1" ToC="2"/><Well R="1" C="2" ToR="0" ToC="0"/></Randomize></Plate></Plates>
<Backfills><Backfill ClassID="0">
<Wells><Well P="0" R="0" C="1"/><Well P="0" R="1" C="2"/></Wells></Backfill></Backfills>
</Protocol></Root>"""

INCUCYTE = """<plateMap><wellStore><wells><well row="0" col="0"/><well row="1" col="2"><items>
<wellItem type="CellType" passage="4" seedingDensity="5" seedingDensityUnits="K / well">
 <referenceItem description="" displayName="SiHa"/></wellItem>
<wellItem type="Compound" concentration="2,5" concentrationUnits="nM">
 <referenceItem description="paclitaxel" displayName="PTX"/></wellItem>
</items></well></wells></wellStore></plateMap>"""

ECHO_HEADER = (
    "Source Well,Destination Plate Barcode,Destination Plate Name,Destination Well,"
    "Sample Name,Transfer Volume,Actual Volume,Transfer Status"
)
ECHO_REPORT = f"""Run ID,7

[EXCEPTIONS]
{ECHO_HEADER}
A1,,p,B3,x,25,0,Empty well

[DETAILS]
{ECHO_HEADER}
A1,,p,B1,x,25,25,
A1,,p,B1,x,25,25,
P1,,p,B2,,50,50,
P1,,p,B3,,25,25,

Instrument Name,Echo
"""


def rows(path, text, **settings):
    path.write_text(text, encoding="utf-8")
    return read_layout(path, LayoutSettings(**settings)).astype(object).fillna("").to_numpy().tolist()


def test_d300_randomisation_dilutions_backfill_and_mass_units(tmp_path):
    assert rows(tmp_path / "a.hpdd", D300) == [
        ["A01", "DMSO", 0, "vehicle", "", "", ""],
        ["A02", "x", 0.002, "treated", "VEGF", 50, "ng/mL"],
        ["B03", "x", 0.502, "treated", "", "", ""],
    ]
    with pytest.raises(UserError, match="damaged"):
        rows(tmp_path / "a.hpdd", D300[:200])


def test_incucyte_cell_types(tmp_path):
    expected = ["B03", "paclitaxel", 0.0025, "treated", "SiHa", "4", "5 K / well"]
    assert rows(tmp_path / "a.PlateMap", INCUCYTE) == [expected]


def test_an_echo_report_adds_transfers_and_excludes_failed_ones(tmp_path):
    found = rows(tmp_path / "a.csv", ECHO_REPORT, assay_volume_ul=50, stocks={"x": "10 mM"})
    assert found == [
        ["p", "B01", "x", 10, "treated", ""],
        ["p", "B02", "DMSO", 0, "vehicle", ""],
        ["p", "B03", "x", "", "excluded", "Echo transfer failed. Empty well"],
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stocks": {"x": "10 mM"}}, "assay_volume_ul"),
        ({"assay_volume_ul": 50}, "the stock of 'x'"),
        ({"assay_volume_ul": 0.03, "stocks": {"x": "10 mM"}}, "more than the assay volume"),
    ],
)
def test_an_echo_list_asks_for_what_it_lacks(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        rows(tmp_path / "a.csv", ECHO_REPORT, **settings)


def test_an_echo_list_in_microlitres_is_refused(tmp_path):
    with pytest.raises(UserError, match="volumes in nL"):
        rows(tmp_path / "a.csv", "Destination Well,Compound,Transfer Volume\n,,uL\nA1,x,1\n")
