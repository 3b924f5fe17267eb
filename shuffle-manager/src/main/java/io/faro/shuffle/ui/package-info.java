/** The Faro tab of Spark's UI and History Server, and the events behind it. Internal. */
package io.faro.shuffle.ui;
