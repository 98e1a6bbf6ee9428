import asyncio
import math
import os
import sys
import threading
import unittest
from dataclasses import dataclass
from unittest import mock

from grpc import StatusCode

from bellows_sdk import Counts, Invalid, NotFound, Reading, Scaler, Secret, Unsupported, define, empty_result, param
from bellows_sdk._contract import keda, v1
from bellows_sdk._errors import Status
from bellows_sdk._keda import KedaService
from bellows_sdk._service import Service

PATIENCE = 60


@dataclass
class Config:
    password: Secret | None = param("password", default=None)


def trigger(password="hunter22"):
    return v1.Trigger(type="queue", instance_key="key", credentials={"password": password})


def raising(error):
    def call(_argument):
        raise error

    return call


class Case(unittest.IsolatedAsyncioTestCase):
    def serve(self, read=lambda _: Reading(value=3, active=True), open_scaler=None, **members):
        self.opened, self.closed = [], asyncio.Queue()

        async def open_queue(config):
            async def close():
                self.closed.put_nowait(config.password)

            self.opened.append(config.password)
            return Scaler(metric="a/b.c", target=2.5, read=read, close=close, **members)

        self.service = Service([define("queue", Config, open_scaler or open_queue, watches=True)], "dev")
        self.addAsyncCleanup(self.service.instances.close_all)

    async def read(self, left=PATIENCE, **options):
        return (await self.service.get_metrics(v1.GetMetricsRequest(trigger=trigger(**options)), left)).reading

    async def spec(self):
        return await self.service.get_metric_spec(v1.GetMetricSpecRequest(trigger=trigger()), PATIENCE)

    async def next_closed(self):
        return (await asyncio.wait_for(self.closed.get(), PATIENCE)).reveal()

    async def fails(self, call, code, text):
        with self.assertRaises(Status) as caught:
            await asyncio.wait_for(call, PATIENCE)
        self.assertEqual(caught.exception.code, code)
        self.assertIn(text, caught.exception.message)
        return caught.exception


class Reads(Case):
    async def test_a_reading_arrives_whole(self):
        self.serve(lambda _: Reading(value=0, active=False, counts=Counts(0, 4), estimate=True, target=7))
        want = v1.Metric(name="a-b-c", value=0, waiting=0, in_flight=4, estimate=True, target=7)
        self.assertEqual(await self.read(), v1.Reading(metrics=[want]))

    async def test_an_empty_result_follows_the_triggers_key(self):
        for as_zero in (None, True):
            self.serve(lambda _, as_zero=as_zero: empty_result("ignoreNullValues", as_zero, "no series"))
            want = v1.Metric(name="a-b-c", value=0, no_data="no series", hold=as_zero is None)
            self.assertEqual(await self.read(), v1.Reading(metrics=[want]))
        self.serve(lambda _: empty_result("ignoreNullValues", False, "no series"))
        await self.fails(self.read(), StatusCode.FAILED_PRECONDITION, "ignoreNullValues is false")

    async def test_a_hold_and_its_warnings_reach_is_active(self):
        self.serve(lambda _: Reading(value=math.inf, active=False, hold=True, warning="bad hunter22"))
        self.assertEqual((await self.read()).metrics[0].value, 0)
        got = await self.service.is_active(v1.IsActiveRequest(trigger=trigger()), PATIENCE)
        self.assertEqual(got, v1.IsActiveResponse(active=True, hold=True, warnings=[{"message": "bad [redacted]"}]))

    async def test_the_spec_tells_no_hosts_from_unknown_ones(self):
        for hosts in (None, []):
            self.serve(hosts=hosts)
            self.assertEqual((await self.spec()).HasField("hosts"), hosts is not None)

    async def test_the_install_may_set_the_timeout(self):
        self.serve()
        with mock.patch.dict(os.environ, KEDA_HTTP_DEFAULT_TIMEOUT="1500"):
            self.assertEqual((await self.spec()).timeout.ToMilliseconds(), 1500)

    async def test_an_error_has_a_class_and_no_secret(self):
        for read, code, text in [
            (raising(NotFound("no queue")), StatusCode.NOT_FOUND, "no queue"),
            (raising(OSError("bad hunter22")), StatusCode.UNAVAILABLE, "OSError: bad [redacted]"),
            (raising(StopIteration()), StatusCode.UNAVAILABLE, "StopIteration"),
            (raising(asyncio.CancelledError()), StatusCode.UNAVAILABLE, "cancelled"),
            (raising(TimeoutError()), StatusCode.DEADLINE_EXCEEDED, "TimeoutError"),
            (raising(ExceptionGroup("tasks", [NotFound("inside")])), StatusCode.NOT_FOUND, "inside"),
            (lambda _: Reading(value=math.nan, active=False), StatusCode.FAILED_PRECONDITION, "NaN"),
        ]:
            with self.subTest(text):
                self.serve(read)
                await self.fails(self.read(), code, text)

    async def test_a_bug_fails_the_call_and_costs_the_instance(self):
        for read in (lambda _: None, lambda _: sys.exit(1), lambda _: Reading(value=None, active=False)):
            self.serve(read)
            with self.assertLogs("bellows_sdk", "ERROR"):
                await self.fails(self.read(), StatusCode.INTERNAL, "the queue plugin has a bug")
            await self.next_closed()

    async def test_a_forgotten_return_is_not_idleness(self):
        self.serve(is_active=lambda _: None)
        with self.assertLogs("bellows_sdk", "ERROR"):
            call = self.service.is_active(v1.IsActiveRequest(trigger=trigger()), PATIENCE)
            await self.fails(call, StatusCode.INTERNAL, "True or False")

    async def test_opening_reports_every_problem(self):
        self.serve(open_scaler=raising(ExceptionGroup("", [Invalid("a", "is odd"), ValueError("hunter22")])))
        status = await self.fails(self.spec(), StatusCode.INVALID_ARGUMENT, "a: is odd. ValueError: [redacted]")
        self.assertEqual([problem.parameter for problem in status.problems], ["a", ""])
        self.serve(open_scaler=raising(Unsupported("no such login")))
        await self.fails(self.spec(), StatusCode.UNIMPLEMENTED, "no such login")

    async def test_a_coroutine_is_cancelled_at_its_deadline(self):
        cancelled = asyncio.Event()

        async def hang(_timeout):
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        self.serve(hang, timeout=0.05)
        await self.fails(self.read(), StatusCode.DEADLINE_EXCEEDED, "did not answer within 0.05s")
        await asyncio.wait_for(cancelled.wait(), PATIENCE)

    async def test_a_coroutine_that_opens_too_long_is_cancelled(self):
        cancelled = asyncio.Event()

        async def hang(_config):
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        self.serve(open_scaler=hang)
        with mock.patch("bellows_sdk._define.OPEN_LIMIT", 0.01):
            await self.fails(self.read(), StatusCode.DEADLINE_EXCEEDED, "did not open the trigger within 0.01s")
        self.assertTrue(cancelled.is_set())

    async def test_a_stuck_thread_is_answered_for_and_its_instance_replaced(self):
        freed = threading.Event()
        self.addCleanup(freed.set)
        self.serve(lambda _: freed.wait(), timeout=0.05)
        with mock.patch("bellows_sdk._instances.STUCK_LIMIT", 0.01):
            await self.fails(self.read(), StatusCode.DEADLINE_EXCEEDED, "did not answer")
            await self.next_closed()


class Lifecycle(Case):
    async def test_concurrent_reads_share_one_instance(self):
        self.serve()
        await asyncio.gather(*(self.read() for _ in range(8)), self.spec())
        self.assertEqual((len(self.opened), self.closed.qsize()), (1, 0))

    async def test_validation_keeps_nothing_open(self):
        self.serve()
        await self.spec()
        await self.next_closed()

    async def test_a_reused_key_does_not_get_another_login(self):
        self.serve()
        await self.read(password="first")
        await self.read(password="second")
        self.assertEqual(self.opened, [Secret("first"), Secret("second")])
        self.assertEqual(await self.next_closed(), "first")

    async def test_close_waits_for_a_read_and_a_later_one_opens_again(self):
        async def read(_timeout):
            for _ in range(2):
                await self.service.close(v1.CloseRequest(instance_key="key"), None)
            await asyncio.sleep(0.01)
            return Reading(value=self.closed.qsize(), active=True)

        self.serve(read)
        for opened in (1, 2):
            self.assertEqual((await self.read()).metrics[0].value, 0)
            await self.next_closed()
            self.assertEqual(len(self.opened), opened)

    async def test_an_unused_instance_closes(self):
        self.serve()
        with mock.patch("bellows_sdk._instances.IDLE_LIMIT", 0.01):
            await self.read()
            await self.next_closed()


class Streams(Case):
    async def test_watch_sends_what_differs_until_the_source_is_lost(self):
        values, was_read, sent = [1, 1, 2], asyncio.Queue(), []

        async def read(_timeout):
            was_read.put_nowait(None)
            return Reading(value=values.pop(0) if values else 2, active=True)

        async def watch():
            for _ in range(3):
                await was_read.get()
                yield
            raise ConnectionError("lost hunter22")

        async def send(message):
            sent.append(message.reading.metrics[0].value)

        self.serve(read, watch=watch, timeout=PATIENCE)
        call = self.service.watch(v1.WatchRequest(trigger=trigger()), send)
        await self.fails(call, StatusCode.UNAVAILABLE, "lost [redacted]")
        self.assertEqual(sent, [1, 2])

    async def test_a_scaler_that_cannot_watch_says_so(self):
        self.serve()
        await self.fails(self.service.watch(v1.WatchRequest(trigger=trigger()), None), StatusCode.UNIMPLEMENTED, "poll")


class Keda(Case):
    async def test_infinity_is_not_zero_and_secrets_come_from_the_environment(self):
        self.serve(lambda _: Reading(value=math.inf, active=True))
        ref = keda.ScaledObjectRef(scalerMetadata={"passwordFromEnv": "hunter22"})
        for _ in range(2):
            reply = await KedaService(self.service).get_metrics(keda.GetMetricsRequest(scaledObjectRef=ref), PATIENCE)
            self.assertEqual(reply.metricValues[0].metricValue, 250_000)
        self.assertEqual(self.opened, [Secret("hunter22")])

    async def test_a_whole_target_is_rounded_up(self):
        self.serve()
        (spec,) = (await KedaService(self.service).get_metric_spec(keda.ScaledObjectRef(), PATIENCE)).metricSpecs
        self.assertEqual(spec, keda.MetricSpec(metricName="a-b-c", targetSize=3, targetSizeFloat=2.5))
