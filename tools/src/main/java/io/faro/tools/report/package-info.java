/** Results as text for a terminal, and as one HTML page. Internal. */
package io.faro.tools.report;
