"""Every word of the participants' page that is not one of the task's own texts. `Task.words` replaces any of them."""

import re

from visipam.study import tasks

_WORDS = {
    "title": "Study",
    "needs_javascript": "This study needs JavaScript.",
    "consent_title": "Before you begin",
    "agree": "I agree to take part",
    "decline": "I do not agree",
    "declined_title": "Thank you",
    "declined": "Nothing has been stored. You may close this page.",
    "consent_changed": "The study was changed a moment ago. Please read this again.",
    "questions_title": "A few questions",
    "instructions_title": "Instructions",
    "continue": "Continue",
    "practice_over_title": "The practice is over",
    "practice_over": "The study itself begins now.",
    "progress": "Progress",
    "practice_count": "Practice {number} of {count}",
    "trial_count": "Trial {number} of {count}",
    "marker_count": "Marker {number} of {count}",
    "prompt_together": "Drag each marker to the corresponding place on the second picture.",
    "prompt_one": "Put the marker on the corresponding place in the second picture.",
    "prompt_several": "The marked places correspond to one another. Show the corresponding place on the last picture.",
    "listen": "Listen",
    "right": "That's right.",
    "wrong": "Not quite. The right place is shown on the picture.",
    "too_slow": "The time is up. Please answer a little sooner.",
    "no_analogy": "No analogy",
    "no_analogy_label": "No analogy for marker {number}",
    "marker_label": "Move marker {number} with the arrow keys",
    "confidence": "How sure are you?",
    "confidence_low": "Guessing",
    "confidence_high": "Certain",
    "next": "Next",
    "break_title": "Take a break",
    "break": "You have finished part {number} of {count}. Go on when you are ready.",
    "break_wait": "You can go on in {number} s",
    "closing_title": "One last question",
    "closing": "Did you take part seriously, so that we can use your answers? You get your completion code either way.",
    "serious": "I took part seriously",
    "careless": "I just clicked through",
    "thanks_title": "All done",
    "session_over_title": "This session is over",
    "session_over": "Thank you. Your answers are saved. For the next session, open your link again.",
    "session_opens": "The next session opens on {date}.",
    "session_begin": "Begin the next session",
    "code": "Your completion code is",
    "return": "Confirm that you took part",
    "sorry_title": "Sorry",
    "offline": "The connection was lost. Please keep this page open: it will go on by itself.",
    "unavailable": "The study is not available just now. Please keep this page open: it will go on when it is back.",
    "elsewhere": (
        "Your study is not running at this address just now, or no longer knows this browser. Your answer is kept "
        "here, and is sent if it comes back. Please ask the experimenter."
    ),
    "bad_id": "The id in your link is not valid. Please open the study from the link that you were given.",
    "bad_group": "The group in your link is not one of this study's. Please ask the experimenter.",
    "bad_link": "Your link is too long. Please open the study from the link that you were given.",
    "begun": "This id has already begun. Go on in the browser where you began, or ask the experimenter.",
    "not_yet": "Your next session is not open yet. Please come back later.",
    "full": "This study is full.",
    "bad_session": "The session in your link is not one that you can take. Please ask the experimenter.",
    "saving_title": "One moment",
    "saving": "Your answers are being saved. Please keep this page open.",
    "unsaved_title": "Your answers are not saved yet",
    "unsaved": (
        "Please keep this page open: it keeps trying, and shows your completion code when it succeeds. If you can't "
        "wait, download your answers and send the file to the experimenter."
    ),
    "download": "Download my answers",
    "not_set_up": "The study can't begin just now. Please reload this page, or tell the experimenter.",
    "insecure": "This study needs an address that begins with https. Please tell the experimenter.",
    "no_storage": "This browser has no room to keep the answers, or is not allowed to. Please ask the experimenter.",
    "misfit": "This answer does not fit the trial that comes next. Please reload the page.",
}


def ours() -> dict[str, str]:
    """Those of every task, and those of each way of answering."""
    return _WORDS | {key: text for kind in tasks.types().values() for key, text in kind.words.items()}


def check_words(words: dict[str, str]) -> dict[str, str]:
    """A replacement may leave out the {blanks} of our wording, but not add any."""
    known = ours()
    for key, text in words.items():
        if key not in known:
            raise ValueError(f"{key!r} is not one of the page's words, which are: {', '.join(known)}")
        if unknown := _blanks(text) - _blanks(known[key]):
            raise ValueError(f"{key!r} has no {min(unknown)} to fill in. Our wording is {known[key]!r}")
    return words


def _blanks(text: str) -> set[str]:
    return set(re.findall(r"\{\w+\}", text))
