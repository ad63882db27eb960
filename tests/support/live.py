"""An assistant that does what `doctor --live` asks of it."""

import re

from bot.sandbox.assistant.script import Gate, ask_question, depending_on_reply, question, say


def ask_the_colour(*then):
    repeat = depending_on_reply(lambda answers: [say(f"You chose {answers[0][0]['label']}, hush.")])
    return [say("One moment, hush."), ask_question(question("Which colour?", "Teal", "Amber")), *(then or [repeat])]


def play_along(assistant):
    def improvise(prompt):
        if named := re.search(r"\(file id (.+)\)", prompt):
            return [say(assistant.files.stored[named[1]].content.decode())]
        return ask_the_colour() if "Which colour?" in prompt else [say("One, two, hush,", Gate(), " three.")]

    assistant.improvise = improvise
