/**
 * What other modules add to Faro's tab: sections, and events that logs store under this package's
 * name. Internal.
 */
package io.faro.spark.ui;
