import 'reflect-metadata';
import { createDataSource } from './src/infra/database/data-source.js';

// For TypeORM's own command, such as `typeorm -d dist/ormconfig.js migration:show`. The server migrates by itself.
export default createDataSource({ connectionString: process.env.DATABASE_URL });
