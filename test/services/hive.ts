import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { configure, JAVA, JVM_FLAGS, OPEN_MODULES, type Settings } from "./hadoop.ts";
import { HDFS_CLIENT, hdfs } from "./hdfs.ts";
import { type HiveVersion, installHive } from "./hive-jars.ts";
import type { Home } from "./home.ts";
import { missing, run } from "./programs.ts";
import { s3 } from "./s3.ts";
import { installS3a, NO_METADATA_PROBE, s3aSettings } from "./s3a.ts";
import type { Server, Urls } from "./server.ts";

export const hive: Server = {
  name: "hive",
  after: [hdfs, s3],
  lacks: () => missing(JAVA),
  install: () => Promise.all([installHive(4), installS3a()]),
  async start(home, earlier) {
    const port = await startHive(home, {
      fileSystem: `${earlier.HDFS_RPC_URL}`,
      java: ["java", ...OPEN_MODULES, NO_METADATA_PROBE],
      plugins: await installS3a(),
      settings: s3aSettings(`${earlier.S3_URL}`),
    });
    return hiveUrls(port, earlier);
  },
};

export function hiveUrls(port: number, { HDFS_URL }: Urls): Urls {
  return { HIVE_URL: `jdbc:hive2://127.0.0.1:${port}/default`, HIVE_STAGING: `${HDFS_URL}pipe` };
}

export interface HiveSetup {
  fileSystem: string;
  version?: HiveVersion;
  /** The program and its first flags. */
  java?: [string, ...string[]];
  /** One with daylight saving, so that a shifted timestamp shows. */
  zone?: string;
  /** More for the class path. */
  plugins?: string;
  /** These win over the usual ones. */
  settings?: Settings;
}

const LOCAL_TEZ: Settings = {
  "tez.local.mode": true,
  "tez.local.mode.without.network": true,
  "tez.ignore.lib.uris": true,
  "tez.dag.recovery.enabled": false,
  "tez.am.disable.client-version-check": true,
  "tez.am.tez-ui.webservice.enable": false,
  // Two tasks of one query in one process would share their operators, and mix up rows.
  "tez.am.inline.task.execution.max-tasks": 1,
  "tez.runtime.optimize.local.fetch": true,
  "tez.runtime.io.sort.mb": 32,
};

const ONE_PROCESS: Settings = {
  "hive.execution.engine": "tez",
  "hive.tez.container.size": 512,
  "hive.exec.submit.local.task.via.child": false,
  "mapreduce.framework.name": "local",
  "hive.metastore.schema.verification": false,
  "hive.metastore.warehouse.dir": "/warehouse/managed",
  "hive.metastore.warehouse.external.dir": "/warehouse/external",
  "hive.metastore.event.db.notification.api.auth": false,
  "hive.notification.event.poll.interval": -1,
  "hive.scheduled.queries.executor.enabled": false,
  "hive.server2.materializedviews.registry.impl": "DUMMY",
  "hive.server2.thrift.bind.host": "127.0.0.1",
  "hive.server2.webui.port": -1,
  "hive.server2.enable.doAs": false,
  "hive.server2.max.start.attempts": 1,
  "hive.async.log.enabled": false,
  "hive.support.concurrency": true,
  "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
  "hive.lock.sleep.between.retries": "2s",
};

/** Starts a HiveServer2 with its own metastore, and gives its port. */
export async function startHive(home: Home, setup: HiveSetup): Promise<number> {
  const { fileSystem, version = 4, java: [java, ...flags] = ["java", ...OPEN_MODULES], plugins, settings } = setup;
  const { classPath, schema } = await installHive(version);
  const port = await home.port("thrift");
  // A metastore holds its tables' full addresses, so it serves one file system only.
  const metastore = home.path(`metastore${new URL(fileSystem).port}`);
  await prepareMetastore(metastore, schema, (sql) =>
    run(java, [...flags, "-cp", classPath, "org.apache.derby.tools.ij", home.write("prepare.sql", sql)], {
      cwd: home.dir,
    }),
  );
  const conf = configure(home, {
    "core-site": { "fs.defaultFS": fileSystem, "hadoop.tmp.dir": home.path("tmp"), ...settings },
    "hdfs-site": HDFS_CLIENT,
    "tez-site": LOCAL_TEZ,
    "hive-site": {
      ...LOCAL_TEZ,
      ...ONE_PROCESS,
      "javax.jdo.option.ConnectionURL": `jdbc:derby:${metastore}`,
      "hive.server2.thrift.port": port,
      "hive.server2.logging.operation.log.location": home.path("tmp/operations"),
      "hive.exec.local.scratchdir": home.path("tmp/scratch"),
      // A session that ends deletes this folder, so one that starts must not share it.
      "hive.downloaded.resources.dir": home.path("tmp/${hive.session.id}_resources"),
      ...settings,
    },
  });
  await rm(home.path("tmp"), { recursive: true, force: true });
  // Hive only checks that this file exists.
  home.write("hadoop/bin/hadoop", "");
  const server = [
    `-Duser.timezone=${setup.zone ?? "America/New_York"}`,
    "-Xmx5g",
    "-XX:+ExitOnOutOfMemoryError",
    `-Dhive.log.dir=${home.dir}`,
    "-Dhive.log.level=WARN",
    ...["-cp", [conf, classPath, plugins ?? []].flat().join(":"), "org.apache.hive.service.server.HiveServer2"],
  ];
  await home.launch("hiveserver2", java, [...flags, ...JVM_FLAGS, ...server], { HADOOP_HOME: home.path("hadoop") });
  await home.listening(port);
  return port;
}

async function prepareMetastore(path: string, schema: string, derby: (sql: string) => Promise<unknown>) {
  if (existsSync(path)) {
    // An embedded metastore never times out what a killed server left open.
    await derby(`connect 'jdbc:derby:${path}';
      DELETE FROM HIVE_LOCKS;
      UPDATE TXNS SET TXN_STATE = 'a' WHERE TXN_STATE = 'o';`);
    return;
  }
  await rm(`${path}.unfinished`, { recursive: true, force: true });
  await derby(`connect 'jdbc:derby:${path}.unfinished;create=true'; run '${schema}';`);
  await rename(`${path}.unfinished`, path);
}
