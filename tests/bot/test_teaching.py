"""Saving an answer from a conversation, as an expert and as anyone else."""

from tests.company import ask

DOG, FRIDAYS = "Can I bring my dog to the office?", "Yes, on Fridays. Tell Pat first."
PAY = "What is the salary band for senior engineers?"
LAPTOPS = "How often are laptops replaced?"


async def given(chat, question, who="cy"):
    return (await ask(chat.app, question, f"{who}@example.com")).verified


def boxes(form):
    return [each.initial for each in form.reply.boxes.values()]


async def test_expert_says_remember_that_and_edits_both_before_it_is_kept(chat):
    await chat.say("general", "bo", DOG)
    chat.overhear("general", "eli", FRIDAYS)
    chat.overhear("general", "bo", "great, that helps me a lot with my planning")
    await chat.say("general", "eli", "remember that")
    [offer] = await chat.say("general", "eli", "remember that, it's the correct answer")
    assert "Only an expert" in (await chat.click(offer, "bo", "Review and save")).text
    form = await chat.click(offer, "eli", "Review and save")
    assert boxes(form) == [DOG, FRIDAYS] and not await given(chat, DOG)
    assert "Only an expert" in (await chat.click(form, "bo", "Save", "No dogs.")).text
    saved = await chat.click(
        form, "eli", "Save", "Yes, on Mondays.", typed_question="Are dogs allowed in the office?"
    )
    assert "for `everyone`" in saved.text
    assert (await given(chat, DOG)).text == "Yes, on Mondays."
    assert "already" in (await chat.click(form, "eli", "Save")).text
    assert await chat.send_what_is_due() == []  # Bo has seen it in the thread.
    assert await chat.command("ana", "gaps") == "No gaps."


async def test_anyone_elses_suggestion_goes_to_an_expert(chat):
    await chat.say("general", "bo", DOG)
    note, reply = await chat.say("general", "cy", f"remember this: {FRIDAYS}")
    assert note.channel == "eli" and "sent it to" in reply.text and not await given(chat, DOG)
    assert "already" in (await chat.say("general", "cy", f"remember this: {FRIDAYS}"))[0].text
    key = note.buttons["Review and save"].value
    assert "Only an expert" in await chat.press("cy", "cy", "save", key)
    assert "Only Footnote's admins and experts" in await chat.command("cy", 'answers add "a" "b"')
    await chat.click(await chat.click(note, "eli", "Review and save"), "eli", "Save")
    assert (await given(chat, DOG)).verified_by == "eli@example.com"


async def test_suggestion_from_a_private_place_is_sent_only_with_consent(chat):
    await chat.say("bo", "bo", LAPTOPS)
    [form] = await chat.say("bo", "bo", "save this answer")
    assert chat.in_channel("eli") == [] and "3 years" in boxes(form)[1]
    await chat.click(form, "bo", "Send it")
    form = await chat.click(chat.in_channel("eli")[0], "eli", "Review and save")
    await chat.click(form, "eli", "Save for them only")
    assert "wiki.example.com/laptops.md" in (await given(chat, LAPTOPS, "bo")).text
    assert await given(chat, LAPTOPS, "eli") and not await given(chat, LAPTOPS)


async def test_answer_from_a_private_channel_stays_with_its_members(chat):
    chat.add_channel("secret", "bo", "eli", "gus", is_private=True)
    chat.overhear("secret", "bo", DOG)
    chat.overhear("secret", "eli", FRIDAYS)
    [offer] = await chat.say("secret", "eli", "please remember this")
    assert "not meant for you" in (await chat.click(offer, "ana", "Review and save")).text
    await chat.click(await chat.click(offer, "eli", "Review and save"), "eli", "Save for them only")
    assert await given(chat, DOG, "bo")
    assert not await given(chat, DOG, "cy") and not await given(chat, DOG, "gus")


async def test_saved_reply_keeps_to_the_readers_of_its_page_even_if_reworded(chat):
    await chat.say("ana", "ana", PAY)
    [form] = await chat.say("ana", "ana", "remember that")
    saved = await chat.click(form, "ana", "Save for everyone", "Close to ninety thousand.")
    assert "restricted page" in saved.text
    assert await given(chat, PAY, "ana") and not await given(chat, PAY)


async def test_approved_draft_is_saved_and_needs_no_second_approval(chat):
    await chat.command("ana", "sensitive kit @di laptops")
    await chat.command("eli", 'answers add "Can I keep my old laptop?" "Yes, for 50 euros."')
    draft, reply = await chat.say("general", "bo", LAPTOPS)
    await chat.click(draft, "di", "Approve")
    label = "Save as a verified answer"
    assert "not meant for you" in (await chat.click(draft, "bo", label)).text
    await chat.click(await chat.click(draft, "di", label), "di", "Save")
    [reply] = await chat.say("cy", "cy", LAPTOPS)
    assert "3 years" in reply.text and "Verified by `di@example.com`" in reply.text
    # Eli is no expert on this subject, so that answer is still checked.
    assert "50 euros" not in (await chat.say("bo", "bo", "Can I keep my old laptop?"))[0].text


async def test_wrong_verified_answer_reaches_its_owner_and_is_replaced_from_the_thread(chat):
    await chat.command("ana", f'answers add "{DOG}" "Never."')
    await chat.say("general", "bo", DOG)
    await chat.say("general", "bo", "that's wrong")
    [reminder] = await chat.send_what_is_due()
    assert reminder.channel == "ana" and "voted down" in reminder.text
    assert "verified answer 1" in await chat.command("ana", "gaps")
    [offer] = await chat.say("general", "eli", "remember that dogs may now come in on Fridays")
    form = await chat.click(offer, "eli", "Review and save")
    await chat.click(form, "eli", "Replace answer 1", typed_question="May I bring my dog to work?")
    assert (await given(chat, DOG)).text == "dogs may now come in on Fridays"
    assert "Answer 1" in await chat.command("eli", f'answers add "{DOG}" "On Mondays."')
