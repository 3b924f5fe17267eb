/** What a module needs in order to add a section to Faro's tab. Internal. */
package io.faro.spark.ui;
