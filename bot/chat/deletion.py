"""When a question is deleted, so are the replies to it and all that is stored of it."""

from bot.chat.actions import review
from bot.chat.context import ReplyContext
from bot.chat.platform import Place
from bot.store import answers, deletions, inbox
from knowledge.errors import ChatError


async def take_back(errand: ReplyContext, *, is_last_try: bool = False) -> None:
    """On the last try, what is stored goes even if the platform keeps a reply."""
    catalog, platform, deletion = errand.app.catalog, errand.platform, errand.message
    if not is_last_try and await catalog.read(deletions.is_under_way, deletion):
        raise ChatError("A reply to a deleted question is still being written.")
    for leftover in await catalog.read(deletions.leftovers, deletion):
        stored = await catalog.read(answers.load, leftover.answer_id)
        if stored and stored.review == "waiting":
            await review.close_drafts(platform, stored, "Its question was deleted.")
        if leftover.sent and not is_last_try:
            place = Place.of(leftover.sent)
            others = await catalog.read(
                inbox.reply_ids, deletion.platform, place.channel, place.thread
            )
            if reply_id := leftover.sent.reply_id or await platform.find_reply(place, others):
                await platform.delete(place, reply_id)
    await catalog.write(deletions.erase, deletion)
    await errand.say(None)
