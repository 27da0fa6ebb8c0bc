module github.com/sorrel-db/sorrel

go 1.26
