/** The helpers' step of the database's migrations. */
export const HELPERS_SCHEMA = '';
