/** The driver's endpoint, and what executors tell it and ask it. Internal. */
package io.faro.spark.driver;
