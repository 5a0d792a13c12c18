"""How Batch spells times, durations and errors, which is not as Resource Manager does."""

import calendar
import re
import time
import uuid
from datetime import datetime, timedelta
from email.utils import formatdate
from functools import lru_cache
from typing import Any

import isodate  # type: ignore[import-untyped]

from ..wire import Json

type Ticks = int  # tenths of a microsecond since 1970

TICKS_A_SECOND = 10_000_000
UNLIMITED = "P10675199DT2H48M5.4775807S"
SECRET_MEMBERS = {"password", "accountKey", "sasKey", "sshPrivateKey"}

ERRORS = {
    "InvalidHeaderValue": (400, "The value for one of the HTTP headers is not in the correct format."),
    "InvalidPropertyValue": (400, "The value provided for one of the properties in the request body is invalid."),
    "InvalidQueryParameterValue": (400, "Value for one of the query parameters specified in the URI is invalid."),
    "InvalidRequestBody": (400, "The specified Request Body is not syntactically valid."),
    "InvalidUri": (400, "The requested URI does not represent any resource on the server."),
    "MissingRequiredProperty": (400, "A required property was not specified in the request body."),
    "MissingRequiredQueryParameter": (400, "A required query parameter was not specified for this request."),
    "OutOfRangeQueryParameterValue": (400, "A query parameter in the request URI is outside the permissible range."),
    "UnsupportedProperty": (400, "One of the properties specified in the request body is not supported."),
    "AutoScalingFormulaSyntaxError": (400, "The specified auto-scaling formula has a syntax error."),
    "TaskDependenciesNotSpecifiedOnJob": (400, "The job did not specify that it would use task dependencies."),
    "InvalidAuthenticationInfo": (401, "Server failed to authenticate the request."),
    "AuthenticationFailed": (403, "Server failed to authenticate the request."),
    "PermissionDenied": (403, "Server failed to authorize the request."),
    "FileNotFound": (404, "The specified file does not exist."),
    "JobNotFound": (404, "The specified job does not exist."),
    "NodeNotFound": (404, "The specified node does not exist."),
    "PoolNotFound": (404, "The specified pool does not exist."),
    "TaskNotFound": (404, "The specified task does not exist."),
    "ActiveJobAndScheduleQuotaReached": (409, "Active job and schedule quota for the account has been reached."),
    "JobBeingDeleted": (409, "The specified job has been marked for deletion and is being garbage collected."),
    "JobBeingTerminated": (409, "The specified job is being terminated."),
    "JobCompleted": (409, "The specified job is already in a completed state."),
    "JobExists": (409, "The specified job already exists."),
    "JobPreparationTaskNotSpecified": (409, "The specified job does not have job preparation task."),
    "NodeNotReady": (409, "The specified node is not ready."),
    "OperationInvalidForCurrentState": (409, "The operation is not valid for the current state of the resource."),
    "PoolBeingDeleted": (409, "The specified pool has been marked for deletion and is being reclaimed."),
    "PoolBeingResized": (409, "The specified pool is being resized."),
    "PoolExists": (409, "The specified pool already exists."),
    "PoolQuotaReached": (409, "Pool quota for the account has been reached."),
    "TaskCompleted": (409, "The specified task is already in a completed state."),
    "TaskExists": (409, "The specified task already exists."),
    "TaskFilesCleanedup": (409, "The files of the specified task are cleanedup."),
    "TaskIdSameAsJobPreparationTask": (409, "The specified task id is same as the job preparation task."),
    "TaskIdSameAsJobReleaseTask": (409, "The specified task id is same as the job release task."),
    "TaskNotCompleted": (409, "The specified task is not in a completed state."),
    "TaskSucceeded": (409, "The specified task has already completed successfully."),
    "MissingContentLengthHeader": (411, "The Content-Length header was not specified."),
    "ConditionNotMet": (412, "The condition specified using HTTP conditional header(s) is not met."),
    "RequestBodyTooLarge": (413, "The request body is too large and exceeds the maximum permissible limit."),
    "RequestEntityTooLarge": (413, "One of the properties in the request body exceeds the maximum size."),
    "InvalidRange": (416, "The range specified is invalid for the current size of the resource."),
    "TooManyRequests": (429, "The server has received too many requests. Please retry your request."),
    "TooManyEnableAutoScaleRequests": (429, "Only one EnableAutoScale operation is allowed every 30 seconds."),
    "InternalError": (500, "The server encountered an internal error. Please retry the request."),
    "ServerBusy": (503, "The server is currently unable to receive requests. Please retry your request."),
    "OperationTimedOut": (500, "Operation could not be completed within the specified time."),
}


class BatchError(Exception):
    def __init__(self, code: str, **values: object) -> None:
        super().__init__(code, values)
        self.code = code
        self.status = ERRORS[code][0]
        self.values = values

    def record(self) -> Json:
        text = f"{ERRORS[self.code][1]}\nRequestId:{uuid.uuid4()}\nTime:{show_time(now())}"
        values = [{"key": key, "value": str(value)} for key, value in self.values.items()]
        return present({"code": self.code, "message": {"lang": "en-US", "value": text}, "values": values or None})


def invalid(name: str, value: object, reason: str) -> BatchError:
    return BatchError("InvalidPropertyValue", PropertyName=name, PropertyValue=value, Reason=reason)


def invalid_query(name: str, value: object, reason: str) -> BatchError:
    return BatchError("InvalidQueryParameterValue", QueryParameterName=name, QueryParameterValue=value, Reason=reason)


def present(record: Json) -> Json:
    """Batch leaves out what Azure ML gives as null."""
    return {key: value for key, value in record.items() if value is not None}


def without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_secrets(item) for key, item in value.items() if key not in SECRET_MEMBERS}
    return [without_secrets(item) for item in value] if isinstance(value, list) else value


def now() -> Ticks:
    return time.time_ns() // 100


def seconds_since(moment: Ticks) -> float:
    return (now() - moment) / TICKS_A_SECOND


@lru_cache(maxsize=1024)
def _whole_seconds(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def show_time(moment: Ticks | None) -> str | None:
    if moment is None:
        return None
    seconds, fraction = divmod(moment, TICKS_A_SECOND)
    return _whole_seconds(seconds) + f".{fraction:07}".rstrip("0").rstrip(".") + "Z"


def read_time(text: str) -> Ticks:
    """Raises ValueError."""
    fraction = re.search(r"\.(\d+)", text)
    seconds = calendar.timegm(datetime.fromisoformat(text).utctimetuple())
    return seconds * TICKS_A_SECOND + (int(fraction[1][:7].ljust(7, "0")) if fraction else 0)


def http_time(moment: Ticks) -> str:
    return formatdate(moment // TICKS_A_SECOND, usegmt=True)


def etag(modified: Ticks) -> str:
    return f"0x{modified + 621_355_968_000_000_000:X}"  # .NET counts from the year 1


@lru_cache(maxsize=256)
def seconds_of(duration: str) -> float:
    """Infinite if unlimited. Raises ValueError."""
    if duration == UNLIMITED:
        return float("inf")
    parsed = isodate.parse_duration(duration)
    if not isinstance(parsed, timedelta):
        raise ValueError("A duration cannot have years or months.")
    return parsed.total_seconds()


@lru_cache(maxsize=256)
def normal_duration(duration: str) -> str:
    """PT100S comes back as PT1M40S. Raises ValueError."""
    if duration == UNLIMITED:
        return duration
    return str(isodate.duration_isoformat(timedelta(seconds=seconds_of(duration))))
