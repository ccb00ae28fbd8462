"""When a question is deleted, so are the replies to it and all that is stored of it."""

from bot.chat.actions.review import Reviews
from bot.chat.context import ReplyContext
from bot.chat.messages import Deletion
from bot.chat.platform import Place
from bot.store import answers, deletions, replies
from knowledge.errors import ChatError


async def take_back(
    context: ReplyContext, deletion: Deletion, reviews: Reviews, *, is_last_try: bool = False
) -> None:
    """Delete the replies, then the records. On the last try, the records go in any case."""
    store, platform = context.store, context.platform
    if not is_last_try and await store.read(deletions.is_under_way, deletion):
        raise ChatError("A reply to a deleted question is still being written.")
    for key in await store.read(deletions.answer_ids, deletion):
        stored = await store.read(answers.load, key)
        if stored and stored.awaits_expert:
            await reviews.close_drafts(platform, stored, "Its question was deleted.")
    for sent in [] if is_last_try else await store.read(deletions.sent_replies, deletion):
        place = Place.of(sent)
        others = await store.read(replies.ids_in, deletion.platform, place.channel, place.thread)
        if reply_id := sent.reply_id or await platform.find_reply(place, others):
            await platform.delete(place, reply_id)
    await store.write(deletions.erase, deletion)
    await context.say(None)
