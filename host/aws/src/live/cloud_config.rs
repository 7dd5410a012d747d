//! The Cluster Autoscaler's `--cloud-config` file, of which only endpoints matter:
//!
//! ```text
//! [ServiceOverride "1"]
//! Service = autoscaling
//! Region = us-east-1
//! URL = https://autoscaling.example.com
//! SigningRegion = us-east-1
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use ebbtide_model::text::truncated;

const MOST_BYTES: u64 = 1 << 20;
const KEYS: [&str; 6] = [
    "service",
    "region",
    "url",
    "signingregion",
    "signingmethod",
    "signingname",
];

#[derive(Debug, PartialEq)]
pub struct Override {
    pub service: String,
    pub region: String,
    pub url: String,
    pub signing_region: String,
}

struct Section<'a> {
    line: usize,
    is_override: bool,
    /// By lower-case key.
    values: BTreeMap<String, &'a str>,
}

pub fn read(path: &Path) -> Result<Vec<Override>, String> {
    let mut text = String::new();
    let file = File::open(path).map(|file| file.take(MOST_BYTES + 1));
    let size = file.and_then(|mut file| file.read_to_string(&mut text));
    if size.map_err(|error| error.to_string())? as u64 > MOST_BYTES {
        return Err("it is larger than 1 MiB".into());
    }
    parse(&text)
}

fn parse(text: &str) -> Result<Vec<Override>, String> {
    let mut overrides: Vec<Override> = Vec::new();
    for section in sections(text)?.iter().filter(|section| section.is_override) {
        let at = |cause| format!("the ServiceOverride at line {}: {cause}", section.line);
        let new = section.to_override().map_err(at)?;
        if overrides
            .iter()
            .any(|o| (&o.service, &o.region) == (&new.service, &new.region))
        {
            return Err(at("an earlier one has the same Service and Region".into()));
        }
        overrides.push(new);
    }
    Ok(overrides)
}

fn sections(text: &str) -> Result<Vec<Section<'_>>, String> {
    let mut sections: Vec<Section> = Vec::new();
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let text = text.split(['#', ';']).next().unwrap_or_default().trim();
        if let Some(header) = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            let name = header.split([' ', '\t', '"']).find(|word| !word.is_empty());
            let is_override = name.is_some_and(|name| name.eq_ignore_ascii_case("ServiceOverride"));
            let values = BTreeMap::new();
            sections.push(Section {
                line,
                is_override,
                values,
            });
            continue;
        }
        match (sections.last_mut(), text.split_once('=')) {
            _ if text.is_empty() => {}
            (Some(section), _) if !section.is_override && !text.starts_with('[') => {}
            (Some(section), Some((key, value))) => {
                let known = key.trim().to_ascii_lowercase();
                if !KEYS.contains(&known.as_str()) {
                    let key = truncated(key.trim(), 64);
                    return Err(format!(
                        "line {line}: a ServiceOverride has no setting {key:?}"
                    ));
                }
                section.values.insert(known, value.trim().trim_matches('"'));
            }
            _ => {
                return Err(format!(
                    "line {line}: expected [Section] or, after one, Key = value"
                ));
            }
        }
    }
    Ok(sections)
}

impl Section<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        let value = self.values.get(&key.to_ascii_lowercase());
        value.copied().filter(|value| !value.is_empty())
    }

    fn to_override(&self) -> Result<Override, String> {
        let required = |key| self.get(key).ok_or_else(|| format!("it has no {key}"));
        let (service, region, url) = (required("Service")?, required("Region")?, required("URL")?);
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return Err("its URL must start with https:// or http://".into());
        }
        let service = service.to_ascii_lowercase().replace(' ', "");
        let is_used = ["autoscaling", "ec2", "eks"].contains(&service.as_str());
        if is_used
            && self
                .get("SigningMethod")
                .is_some_and(|method| method != "v4")
        {
            return Err("SigningMethod can only be v4".into());
        }
        if is_used && self.get("SigningName").is_some_and(|name| name != service) {
            return Err(format!("SigningName can only be {service}"));
        }
        Ok(Override {
            service,
            region: region.to_owned(),
            url: url.to_owned(),
            signing_region: self.get("SigningRegion").unwrap_or(region).to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EC2: &str = "[ServiceOverride \"1\"]\nService=ec2\nRegion=r\nURL=https://e\n";

    #[test]
    fn reads_overrides_and_passes_over_other_sections() {
        let text = "\u{feff}[Global]\r\nZone=x\r\nFlag\r\n\r\n; note\r\n[serviceoverride \"a\"]\r\n \
                    service = Auto Scaling # note\r\nRegion=\"r\"\r\nurl=http://a\r\nSigningRegion=s";
        let expected = Override {
            service: "autoscaling".into(),
            region: "r".into(),
            url: "http://a".into(),
            signing_region: "s".into(),
        };
        assert_eq!(parse(text), Ok(vec![expected]));
    }

    #[test]
    fn says_where_and_what_is_wrong() {
        for (text, error) in [
            ("Service=ec2".to_owned(), "line 1: expected [Section]"),
            (
                "[Global]\n[ServiceOverride".to_owned(),
                "line 2: expected [Section]",
            ),
            (
                EC2.replace("URL", "Address"),
                "line 4: a ServiceOverride has no setting \"Address\"",
            ),
            (EC2.replace("Region=r", ""), "at line 1: it has no Region"),
            (EC2.replace("https://", ""), "must start with https://"),
            (
                format!("{EC2}SigningName=other"),
                "SigningName can only be ec2",
            ),
            (EC2.repeat(2), "at line 5: an earlier one has the same"),
        ] {
            let found = parse(&text).unwrap_err();
            assert!(found.contains(error), "{found}");
        }
    }
}
