package io.faro.tools.check;

import java.io.Serializable;

/** What a task of the check reports. */
sealed interface CheckResult extends Serializable permits PairResult, LoadResult {}
