"""The old binary formats of Word and PowerPoint, which LibreOffice converts for us."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from ingest.formats import Page
from ingest.formats.office import docx, pptx
from ingest.formats.package import OLD_OFFICE
from knowledge.errors import DocumentError, FormatError

_SECONDS = 50
# A document may link to files and addresses, which LibreOffice would fetch. It may hold macros too.
_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution"><value>true</value></prop></item>
<item oor:path="/org.openoffice.Office.Writer/Content/Update">
<prop oor:name="Link"><value>2</value></prop></item></oor:items>"""


def parse(data: bytes, extension: str) -> Page:
    if extension == ".doc":
        return docx.parse(_converted(data, "MS Word 97", "docx"))
    return pptx.parse(_converted(data, "MS PowerPoint 97", "pptx"))


def _converted(data: bytes, old_format: str, new_format: str) -> bytes:
    if not data.startswith(OLD_OFFICE):
        raise ValueError("not an old Office file")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "old").write_bytes(data)
        (folder / "profile/user").mkdir(parents=True)
        (folder / "profile/user/registrymodifications.xcu").write_text(_SETTINGS)
        command = [
            shutil.which("soffice") or "soffice",
            f"-env:UserInstallation={(folder / 'profile').as_uri()}",  # So several can run at once.
            *("--headless", f"--infilter={old_format}", "--convert-to", new_format, "old"),
        ]
        try:
            subprocess.run(command, cwd=folder, capture_output=True, timeout=_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise DocumentError(f"LibreOffice took longer than {_SECONDS} s over it") from None
        if not (converted := folder / f"old.{new_format}").exists():
            raise FormatError("LibreOffice cannot open it. It may be locked with a password")
        return converted.read_bytes()
