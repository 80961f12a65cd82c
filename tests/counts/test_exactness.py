"""Stored counts equal a recount, whatever has happened and however far the counting has got."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from chaos.rig.recounter import miscounts, miscounts_in
from redrive.store.counts import blocks, finished, recounting
from redrive.store.counts.sums import YEAR_1
from redrive.store.db.schema import block_counts, changed_blocks, finished_counts, items
from redrive.store.items import deaths
from redrive.store.items.intake import Draft
from redrive.store.letters import charts, counting, discarding, groups
from redrive.store.letters.changing import LetterChoice
from redrive.store.letters.filters import DeadLetterFilter
from redrive.store.letters.selection import Selection
from redrive.store.paging import PageRequest
from redrive.store.values import DAY, SECOND, Content, Error, Failure, Kind
from redrive.store.work import reports
from tests.counts.history import CALLER, History, count_all, skip_numbers


def read(database, function):
    return database.run(function, write=False)


def bury(database, count, cause="red", **fields):
    letters = [reports.ReportedLetter(Content(), Error("E"), fingerprint=cause, **fields)] * count
    return [each.id for each in reports.report(database, CALLER, "a", letters)]


def check_chart(database, filter, slices):
    found = groups.group_letters(database, CALLER, filter, PageRequest(), slices)
    for group in found.page.entries:
        start, end = found.histogram_span
        width = (end - start) // slices
        conditions = replace(filter, fingerprint=group.fingerprint).conditions(0)
        query = select(items.c.failed_at).where(*conditions)
        times = read(database, lambda tx, query=query: tx.execute(query).scalars().all())
        assert YEAR_1 <= start <= min(times) and max(times) <= end
        places = [(at - start) // width for at in times]
        assert list(group.histogram) == [places.count(place) for place in range(slices)]


@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_a_recount_at_every_step(database, seed, monkeypatch):
    monkeypatch.setattr(charts, "_FEW_LETTERS", 0)
    monkeypatch.setattr(finished, "_MOST_ROWS_FOR_A_QUEUE", 3)
    if seed == 2:  # It meets the limits that large backlogs do.
        monkeypatch.setattr(counting, "_MOST_SPANS", 2)
        monkeypatch.setattr(counting, "_MOST_CAUSES", 2)
    history = History(database, chance := random.Random(seed))
    for _ in range(150):
        history.happen()
        filter, deaths = history.filter(), sorted(history.column(items.c.death, items.c.death > 0))

        def check(tx, filter=filter, deaths=deaths):
            parked, held = chance.random() < 0.5, chance.random() < 0.5
            selection = Selection.of(tx, filter, include_parked=parked, include_held=held)
            after, cutoff = sorted(chance.choices([0, *deaths], k=2))
            everything = miscounts_in(tx, Selection.to_read(tx, DeadLetterFilter()))
            return [*everything, *miscounts_in(tx, replace(selection, cutoff=cutoff), after)]

        assert read(database, check) == []
    assert read(database, lambda tx: list(miscounts(tx))) == []
    count_all(database)
    for slices in (1, 7, 60):
        check_chart(database, replace(history.filter(), failed_within=None), slices)


def test_a_time_that_falls_between_two_blocks_cuts_their_parent(database):
    for failed_at in (1_000, 2_000):
        bury(database, 3, failed_at=failed_at)
        skip_numbers(database, blocks.SIZE)
    count_all(database)
    for filter in (DeadLetterFilter(failed_after=1_500), DeadLetterFilter(failed_before=1_500)):
        assert groups.group_letters(database, CALLER, filter, PageRequest()).count == 3


def test_a_chart_of_failures_from_the_year_1_has_a_valid_span(database, monkeypatch):
    monkeypatch.setattr(charts, "_FEW_LETTERS", 0)
    bury(database, 2, failed_at=YEAR_1 + 1)
    bury(database, 1, failed_at=-1)
    count_all(database)
    check_chart(database, DeadLetterFilter(), 60)


def test_a_change_during_a_recount_is_counted_later(database):
    ids = bury(database, 5)
    recount = recounting._count(database)
    discarding.discard(database, CALLER, LetterChoice(ids[:2]), "")
    assert recounting._save(database, recount)
    assert read(database, lambda tx: list(miscounts(tx))) == []


def test_a_recount_that_another_server_overtook_is_dropped(database):
    ids = bury(database, 5)
    slow = recounting._count(database)
    discarding.discard(database, CALLER, LetterChoice(ids[:2]), "")
    count_all(database)
    assert not recounting._save(database, slow)
    assert read(database, lambda tx: list(miscounts(tx))) == []


def test_a_late_commit_stays_out_of_an_earlier_selection(database, backend):
    if backend == "sqlite":
        pytest.skip("its commits cannot overtake each other")

    def die_slowly(tx):
        [number] = tx.take_numbers(1)
        draft = Draft(number, "late", "a", Kind.MESSAGE, Content(), 0)
        deaths.insert_dead(tx, [(draft, deaths.Death(Failure(1, Error("E"), tx.now), "red"))])
        skip_numbers(database, 3 * blocks.SIZE)
        bury(database, 2)
        everything = {"include_parked": True, "include_held": True}
        return read(database, lambda tx: Selection.of(tx, DeadLetterFilter(), **everything))

    bury(database, 2)
    selection = database.run(die_slowly, write=True)
    count_all(database)
    assert read(database, lambda tx: counting.count_after(tx, selection)) == 4
    assert groups.group_letters(database, CALLER, DeadLetterFilter(), PageRequest()).count == 5


def test_counting_leaves_few_rows_behind(database):
    for id in bury(database, 60):
        discarding.discard(database, CALLER, LetterChoice([id]), "")
    count_all(database)
    finished.add_up(database)
    assert read(database, lambda tx: tx.execute(select(changed_blocks)).all()) == []
    assert read(database, lambda tx: tx.execute(select(finished_counts.c["count"])).all()) == [
        (60,)
    ]


PLACES = st.integers(0, 3 * blocks.PARTS**blocks.TOP)


@given(st.lists(PLACES, min_size=2, max_size=2), st.lists(PLACES, max_size=8), st.integers(1, 4))
def test_blocks_cover_each_place_once(ends, avoided, most):
    spans = blocks.spans_over(avoided, most)
    left_out = {place for first, last in spans for place in range(first, last + 1)}
    assert len(spans) <= most and left_out >= set(avoided)
    covering = map(blocks.smallest_in, blocks.covering((min(ends), max(ends)), spans))
    covered = [place for first, last in covering for place in range(first, last + 1)]
    assert covered == [each for each in range(min(ends), max(ends) + 1) if each not in left_out]


def test_counts_of_older_letters_keep_fewer_steps(database):
    now = read(database, lambda tx: tx.now)
    for second in range(30):
        bury(database, 1, failed_at=now - second * SECOND)
    for _ in range(2):
        count_all(database)
        skip_numbers(database, blocks.SIZE)
        database.clock_offset += DAY
        bury(database, 1)
    count_all(database)
    steps = read(database, lambda tx: tx.execute(select(block_counts.c.by_time)).scalars().all())
    assert max(map(len, steps)) <= 4
    assert read(database, lambda tx: list(miscounts(tx))) == []
