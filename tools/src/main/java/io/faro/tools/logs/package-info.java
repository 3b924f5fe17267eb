/**
 * Internal: finds Spark's event logs, and sums each query up in bounded memory. What older logs
 * lack comes from {@link io.faro.shuffle.ui.EarlierLogs}.
 */
package io.faro.tools.logs;
