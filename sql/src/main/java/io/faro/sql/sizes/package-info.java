/** Keeps adaptive execution from changing its plan because a rule has shrunk a shuffle. */
package io.faro.sql.sizes;
