/** Internal. Aggregate functions, and the rule that plans the hash aggregate. */
package io.faro.sql.aggregate;
