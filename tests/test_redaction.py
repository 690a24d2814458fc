import pytest

from kmeans_spark.redaction import without_secrets


@pytest.mark.parametrize(
    "text",
    [
        "s3a://AKIA:{}@bucket/in.csv",
        "cannot read jdbc:postgresql://db:5432/crm?user=ann&password={}&ssl=true today",
        "jdbc:sqlserver://db;user=ann;Password={};encrypt=true",
        "jdbc:oracle:thin:ann/{}@db:1521:crm",
        "sc://host:443/;token={};use_ssl=true",
        "https://account.blob.core.windows.net/in.csv?sv=2024&sig={}",
        "--conf spark.hadoop.fs.s3a.secret.key={} --k 3",
        "fs.azure.account.key.crm.dfs.core.windows.net={}",
    ],
)
@pytest.mark.parametrize("secret", ["hunter2", "a/b+c:d@e=="])
def test_a_secret_is_hidden_and_the_rest_stays(text, secret):
    assert without_secrets(text.format(secret)) == text.format("***")


@pytest.mark.parametrize(
    "text",
    ["abfss://box@account.dfs.core.windows.net/a", "hdfs://host:8020/ann@crm/month=5/?.csv", "no password"],
)
def test_text_with_no_secret_is_unchanged(text):
    assert without_secrets(text) == text


def test_a_setting_is_judged_by_its_name_and_its_value():
    assert without_secrets("two words", "spark.sql.catalog.crm.password") == "***"
    assert without_secrets("jdbc:x://db?pwd='a b'", "spark.sql.catalog.crm.url") == "jdbc:x://db?pwd=***"
    assert without_secrets("4g", "spark.driver.memory") == "4g"
