import asyncio

from agent.owner import Question
from gateway.owner.questions import AskedIn, OpenQuestion, OpenQuestions, QuestionEnding
from gateway.simulator.clock import VirtualClock


def question_in(place):
    return OpenQuestion((Question("Which day?"),), place)


async def test_a_question_is_listed_only_where_it_was_asked_and_until_it_is_answered():
    questions, question = OpenQuestions(VirtualClock()), question_in(AskedIn.BACKGROUND)
    with questions.opened(question):
        assert questions.asked_in(AskedIn.BACKGROUND) == {question.id: question}
        assert not questions.asked_in(AskedIn.API_STREAM, AskedIn.TELEGRAM_CHAT)
        questions.answer(question, ["Monday"])
        assert not questions.asked_in(*AskedIn)
        assert await questions.wait(question, 60)
    assert questions.ending_of(question.id) is QuestionEnding.ANSWERED


async def test_an_unanswered_question_times_out_or_is_stopped():
    clock = VirtualClock()
    questions = OpenQuestions(clock)
    late, stopped = question_in(AskedIn.API_STREAM), question_in(AskedIn.API_STREAM)
    with questions.opened(late), questions.opened(stopped):
        waiting = asyncio.create_task(questions.wait(late, 60))
        await clock.advance(60)
        assert not await waiting
    assert questions.ending_of(late.id) is QuestionEnding.TIMED_OUT
    assert questions.ending_of(stopped.id) is QuestionEnding.STOPPED
