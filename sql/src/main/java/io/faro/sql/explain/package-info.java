/** Internal. Records what each rule decides and why, and tells users. */
package io.faro.sql.explain;
