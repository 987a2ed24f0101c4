"""openpyxl's reader, which is slow to import, with a workbook's texts left as they are stored."""

from typing import Any, cast
from xml.etree.ElementTree import iterparse

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS


class XlsxReader(ExcelReader):
    """openpyxl drops the escape that tells the text `_x000D_` from a carriage return."""

    def read_strings(self) -> None:
        package: Any = self.package
        if part := package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(cast("Any", node))
                        self.shared_strings.append(text.content)
                        node.clear()
