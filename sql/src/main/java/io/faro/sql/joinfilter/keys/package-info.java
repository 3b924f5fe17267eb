/** The sets of keys that join filters collect and test. They know nothing of Spark. */
package io.faro.sql.joinfilter.keys;
