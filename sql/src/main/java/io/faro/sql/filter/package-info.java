/** Internal. Decides which join filters a query gets, and where they go. */
package io.faro.sql.filter;
