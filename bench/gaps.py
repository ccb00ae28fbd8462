"""Score how well a missed question that the pages answer is told from one that they do not.

Usage: python -m bench.gaps SET...
"""

import asyncio
import sys
from pathlib import Path

import numpy as np

from bench import copies
from bot.admin.reports.likely_pages import HOPELESS, LIKELY, nearest_sentence
from knowledge.access import COLLEAGUE


async def main(folders: list[Path]) -> None:
    for folder in folders:
        rows = []
        async with copies.opened(folder) as (app, labelled):
            for case in labelled:
                answer = await app.answer(case.request)
                if answer.status == "declined" and not case.request.history:
                    cosine, page = await nearest_sentence(
                        app.answerer.parts, answer.query, (COLLEAGUE,)
                    )
                    if answer.decision and answer.decision.finding in HOPELESS:
                        cosine = 0.0
                    rows.append((cosine, bool(case.expected), ":".join(page) in case.expected))
        cosines, has_page, is_its_page = map(np.array, zip(*rows, strict=True))
        auc = np.mean(cosines[has_page][:, None] > cosines[~has_page])
        print(f"{folder.name}: {len(rows)} declined, {has_page.sum()} with a page, AUC {auc:.2f}")
        for least in (LIKELY - 0.06, LIKELY - 0.03, LIKELY, LIKELY + 0.03, LIKELY + 0.06):
            said = cosines >= least
            print(
                f"  from {least:.2f}: a page for {said.sum()}, rightly {(said & has_page).sum()}, "
                f"that very page for {(said & is_its_page).sum()}; "
                f"no page for {(~said).sum()}, rightly for {(~said & ~has_page).sum()}"
            )


if __name__ == "__main__":
    asyncio.run(main([Path(each) for each in sys.argv[1:]]))
