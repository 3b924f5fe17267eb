/** Results as text, JSON and HTML. */
package io.faro.bench.report;
