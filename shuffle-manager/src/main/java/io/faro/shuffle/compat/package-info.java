/** The only code that knows that Spark's versions differ, or that reaches into it. Internal. */
package io.faro.shuffle.compat;
