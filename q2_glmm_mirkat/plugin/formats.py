"""This plugin's semantic types, their files, and the views of those. See docs/inputs.md."""

import pandas as pd
import qiime2
from q2_types.feature_table import FeatureTable
from q2_types.sample_data import SampleData
from qiime2.metadata import MetadataFileError
from qiime2.plugin import SemanticType, ValidationError, model

from ..scan_columns import SCAN_EXTRA_NUMBERS, SCAN_EXTRAS, SCAN_NUMBERS, SCAN_TEXT

FeatureChange = SemanticType("FeatureChange", variant_of=FeatureTable.field["content"])
StudyMetadata = SemanticType("StudyMetadata", variant_of=SampleData.field["type"])
AssociationScan = SemanticType("AssociationScan")


class StudyMetadataFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            read_study_metadata(self)
        except MetadataFileError as error:
            raise ValidationError(str(error)) from error


class AssociationScanFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            header = file.readline().rstrip("\r\n").split("\t")
        if absent := [name for name in ("id", *SCAN_TEXT, *SCAN_NUMBERS) if name not in header]:
            raise ValidationError(f"The scan results lack the columns {', '.join(absent)}.")
        try:
            read_scan(self)
        except ValueError as error:
            raise ValidationError(f"This is not a table of scan results: {error}") from error


StudyMetadataDirectoryFormat = model.SingleFileDirectoryFormat(
    "StudyMetadataDirectoryFormat", "metadata.tsv", StudyMetadataFormat
)
AssociationScanDirectoryFormat = model.SingleFileDirectoryFormat(
    "AssociationScanDirectoryFormat", "scan.tsv", AssociationScanFormat
)


def read_study_metadata(file: StudyMetadataFormat) -> qiime2.Metadata:
    return qiime2.Metadata.load(str(file))


def study_metadata_frame(file: StudyMetadataFormat) -> pd.DataFrame:
    return read_study_metadata(file).to_dataframe()


def write_study_metadata(metadata: qiime2.Metadata) -> StudyMetadataFormat:
    file = StudyMetadataFormat()
    metadata.save(str(file))
    return file


def read_scan(file: AssociationScanFormat) -> pd.DataFrame:
    return pd.read_csv(
        str(file),
        sep="\t",
        index_col="id",
        dtype=dict.fromkeys(("id", *SCAN_TEXT, *SCAN_EXTRAS), object)
        | dict.fromkeys((*SCAN_NUMBERS, *SCAN_EXTRA_NUMBERS), float),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )


def scan_as_metadata(file: AssociationScanFormat) -> qiime2.Metadata:
    return qiime2.Metadata(read_scan(file))


def write_scan(results: pd.DataFrame) -> AssociationScanFormat:
    file = AssociationScanFormat()
    results.to_csv(str(file), sep="\t", index_label="id")
    return file


TRANSFORMERS = [
    read_study_metadata,
    study_metadata_frame,
    write_study_metadata,
    read_scan,
    scan_as_metadata,
    write_scan,
]
