"""The coders' spreadsheet, which has no answer and no topic number."""

from pathlib import Path
from typing import Any

import pandas as pd

from mtm.files import write_atomically
from mtm.intrusion.tasks import OPTION_LETTERS
from mtm.report.formats import write_csv

# Each row repeats its question, because a copy that is saved as CSV has only one sheet.
QUESTIONS = {
    "word": "Which word does not belong with the others? Answer with its letter.",
    "document": "Which list of words fits the document least? Answer with its letter.",
}
INSTRUCTIONS = (
    "Each row of the sheet Tasks is one task. Type the letter of one option in the column answer.",
    "A task without a document shows six words. Choose the word that does not belong with the "
    "others. Among apple, pear, hammer, plum, cherry and peach, that is hammer.",
    "A task with a document shows two to four lists of words. Read the document, and choose the "
    "list that fits it least. A long document is cut off, so judge only the part that is shown.",
    "Judge by meaning, and not by spelling, grammar or how common a word is.",
    "If you are unsure, give your best guess. Leave a task blank only if you did not attempt it.",
    "Work alone, and do not discuss the tasks with other coders until everyone has finished.",
    "You may sort the rows. Do not change the column task or the headings.",
    "Save a copy with your name as its file name, as .xlsx or .csv, and send it back.",
)
COLUMN_WIDTHS = {"task": 16, "question": 24, "document": 70, "answer": 10}  # in characters
OPTION_WIDTH = 20
LINE_HEIGHT, MAX_ROW_HEIGHT = 15, 409  # in points. The maximum is Excel's.
LINE_FILL = 0.9  # the share of a wrapped line that has text


def write_task_file(tasks: pd.DataFrame, file: Path) -> None:
    """Write `tasks`, a result of `tabulate_tasks`, to an .xlsx or .csv `file`."""
    options = tasks.pivot(index="task", columns="option", values="text")
    table = tasks.drop_duplicates("task")
    table = table.assign(question=table.kind.map(QUESTIONS))[["task", "question", "document"]]
    table = table.join(options, on="task").assign(answer="").fillna("")
    if file.suffix.lower() == ".csv":
        write_csv(table, file, for_excel=True)
    else:
        _write_workbook(table, file)


def _write_workbook(table: pd.DataFrame, file: Path) -> None:
    import openpyxl  # deferred: it is slow to import

    workbook = openpyxl.Workbook()
    sheet = workbook.worksheets[0]
    sheet.title = "Tasks"
    widths = [COLUMN_WIDTHS.get(name, OPTION_WIDTH) for name in table]
    _fill_sheet(sheet, [list(table), *table.to_numpy().tolist()], widths)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions  # so that sorting moves whole rows
    # The list only suggests: an option's text is a valid answer too.
    letters = openpyxl.worksheet.datavalidation.DataValidation(
        type="list", formula1=f'"{",".join(OPTION_LETTERS)}"', allow_blank=True
    )
    answer_column = openpyxl.utils.get_column_letter(len(widths))
    letters.add(f"{answer_column}2:{answer_column}{len(table) + 1}")
    sheet.add_data_validation(letters)
    paragraphs = [[paragraph] for paragraph in ("Instructions", *INSTRUCTIONS)]
    _fill_sheet(workbook.create_sheet("Instructions"), paragraphs, [100])
    with write_atomically(file) as temporary_path:
        workbook.save(temporary_path)


def _fill_sheet(sheet: Any, rows: list[list[str]], widths: list[int]) -> None:
    """Write `rows` as wrapped text, the first in bold, in columns of `widths` characters."""
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    alignment = Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, text or None)
            cell.alignment = alignment
            if text:  # openpyxl takes "=x" for a formula, and Excel would after an edit
                cell.data_type, cell.quotePrefix = "s", True
        line_count = max(map(lambda text, width: len(text) / width, row, widths, strict=True))
        height = LINE_HEIGHT * (1 + int(line_count / LINE_FILL))
        sheet.row_dimensions[number].height = min(height, MAX_ROW_HEIGHT)
    for cell, width in zip(sheet[1], widths, strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(cell.column)].width = width
